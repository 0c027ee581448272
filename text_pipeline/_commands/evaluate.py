"""The command that scores a table of outputs."""

import json
from pathlib import Path

from text_pipeline._commands import arguments as shared
from text_pipeline._data.outputs import OUTPUT_COLUMNS
from theory_checks._common.cli import Parser


def evaluate(parser: Parser, words: list[str]) -> None:
    """Score any system's table of source, output and target_label."""
    parser.add_argument("outputs", type=Path, metavar="OUTPUTS.tsv")
    shared.add_data(parser, required=True)
    parser.add_argument("--domain", required=True, metavar="D")
    parser.add_argument("--json", action="store_true", help="print the scores as JSON")
    parser.add_argument(
        "--output-columns",
        nargs=3,
        default=OUTPUT_COLUMNS,
        metavar=("SOURCE", "OUTPUT", "TARGET"),
        help=f"the table's names for its columns (default: {' '.join(OUTPUT_COLUMNS)})",
    )
    shared.add_scores(parser)
    shared.add_device(parser)
    shared.add_judges(parser)
    arguments = parser.parse_args(words)
    judges = shared.judges_from(arguments)

    from text_pipeline._scoring.evaluate import evaluate
    from text_pipeline._scoring.report import in_words

    scores = evaluate(
        arguments.outputs,
        data=arguments.data,
        domain=arguments.domain,
        judges=judges,
        device=arguments.device,
        columns=shared.columns_from(arguments),
        output_columns=arguments.output_columns,
        scores=arguments.scores,
    )
    print(json.dumps(scores, indent=1) if arguments.json else in_words(scores))
