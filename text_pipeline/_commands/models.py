"""The commands that make or use a run."""

import tempfile
from argparse import Namespace
from pathlib import Path

from text_pipeline._commands import arguments as shared
from text_pipeline._data.lines import read_lines
from text_pipeline._data.sentences import read_sentences
from text_pipeline._data.tiny import write_tiny_corpus
from theory_checks._plumbing.command import Parser, say
from theory_checks._plumbing.errors import require


def train(parser: Parser, words: list[str]) -> None:
    """Train a model without labels; the same command resumes."""
    shared.add_data(parser, required=False, help=" (the tiny preset has a built-in corpus)")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN")
    shared.add_device(parser)
    shared.add_training(parser)
    arguments = parser.parse_args(words)
    settings = shared.settings_from(arguments)
    require(arguments.data or arguments.preset == "tiny", "give --data, or try --preset tiny")

    from text_pipeline._model.train import train

    with tempfile.TemporaryDirectory() as built_in:
        if not arguments.data:
            write_tiny_corpus(Path(built_in))
        run = train(
            arguments.data or built_in,
            arguments.out,
            settings,
            text_column=arguments.text_column,
            device=arguments.device,
        )
    print(f"run: {run.folder}")
    print(f"domains: {', '.join(run.domains)}")
    print(f"styles: {', '.join(run.styles) or 'none yet; add one with the style command'}")


def transfer(parser: Parser, words: list[str]) -> None:
    """Rewrite each line in a style; one line out for each line in."""
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="(default: stdin)")
    parser.add_argument("--to", required=True, metavar="STYLE")
    parser.add_argument("--domain", metavar="D", help="needed if the run has several")
    shared.add_strength(parser)
    shared.add_device(parser)
    arguments = parser.parse_intermixed_args(words)

    from text_pipeline._model.run import Run

    run = Run(arguments.run, device=arguments.device)
    choices = {name: vars(arguments)[name] for name in ("to", "domain", "strength")}
    run.transfer([], **choices)  # a wrong name is refused before anyone types a sentence
    for warning in run.warnings:
        say(f"warning: {warning}")
    lines = read_lines(None if arguments.file in (None, Path("-")) else arguments.file)
    for output in run.transfer(lines, **choices):
        print(output)


def style(parser: Parser, words: list[str]) -> None:
    """Add a style to a run, from exemplar sentences."""
    parser.add_argument("--name", required=True, metavar="STYLE")
    parser.add_argument("--domain", metavar="D", help="the exemplars' domain")
    arguments, exemplars = _run_and_sentences(parser, words)

    from text_pipeline._model.run import Run

    Run(arguments.run, device="cpu").add_style(arguments.name, exemplars, domain=arguments.domain)
    print(f"added the style {arguments.name} from {len(exemplars):,} exemplars")


def adapt(parser: Parser, words: list[str]) -> None:
    """Add a domain to a run, learning only its embedding."""
    parser.add_argument("--domain", required=True, metavar="D", help="the new domain's name")
    shared.add_device(parser)
    arguments, sentences = _run_and_sentences(parser, words)

    from text_pipeline._model.run import Run

    result = Run(arguments.run, device=arguments.device).adapt(arguments.domain, sentences)
    print(f"added the domain {arguments.domain} from {len(sentences):,} sentences")
    print(
        f"held-out -log p(z|u): {result.before:.2f} nats as {result.nearest_domain}, the nearest "
        f"domain; {result.after:.2f} with the new embedding"
    )


def _run_and_sentences(parser: Parser, words: list[str]) -> tuple[Namespace, list[str]]:
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("file", type=Path, metavar="FILE", help="lines, CSV/TSV or JSON Lines")
    shared.add_text_column(parser)
    arguments = parser.parse_args(words)
    return arguments, [row.text for row in read_sentences(arguments.file, arguments.text_column)]
