"""The commands that score outputs."""

from pathlib import Path

from text_pipeline._baselines.settings import PretrainedSettings
from text_pipeline._commands import arguments as shared
from text_pipeline._commands import confounded_experiment
from text_pipeline._experiments.confounded_plan import CONFOUNDED_EXPERIMENTS
from text_pipeline._experiments.plan import EXPERIMENTS, PRETRAINED, SYSTEMS, Plan
from theory_checks._common.cli import Parser
from theory_checks._common.errors import require
from theory_checks._common.options import add_options, given_options


def experiment(parser: Parser, words: list[str]) -> None:
    """Regenerate a table or figure of either paper; the same command resumes."""
    if words and words[0] in CONFOUNDED_EXPERIMENTS:
        confounded_experiment.experiment(parser, words[0], words[1:])
        return
    names = [*EXPERIMENTS, "all", *CONFOUNDED_EXPERIMENTS]
    parser.add_argument(
        "name",
        choices=names,
        metavar="NAME",
        help=f"{', '.join(names)}. The last two have flags of their own",
    )
    shared.add_data(parser, required=True)
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="experiments here share their runs"
    )
    parser.add_argument(
        "--seeds", type=int, default=1, metavar="N", help="from --seed (default: 1)"
    )
    systems = [*SYSTEMS, *PRETRAINED]
    shared.add_only(parser, systems)
    parser.add_argument(
        "--with-pretrained", action="store_true", help="add the systems that download a model"
    )
    parser.add_argument(
        "--published", type=Path, metavar="DIR", help="holds DOMAIN/{b-gst,cp-g,human}.tsv"
    )
    parser.add_argument(
        "--test-sentences", type=int, default=1000, metavar="N", help="a domain (default: 1000)"
    )
    shared.add_strength(parser)
    shared.add_device(parser)
    shared.add_judges(parser)
    shared.add_training(parser)
    add_options(parser, PretrainedSettings, "pretrained systems")
    arguments = parser.parse_args(words)
    require(arguments.name not in CONFOUNDED_EXPERIMENTS, f"put {arguments.name} before the flags")
    require("model" not in arguments, "an experiment chooses its models; --only narrows them")
    downloads = arguments.with_pretrained or arguments.name == "edit-ablation"
    plan = Plan(
        pretrained=PretrainedSettings(**given_options(arguments, PretrainedSettings)),
        settings=shared.settings_from(arguments),
        judges=shared.judges_from(arguments),
        seeds=arguments.seeds,
        only=tuple(arguments.only or (systems if downloads else SYSTEMS)),
        published=arguments.published,
        test_sentences=arguments.test_sentences,
        strength=arguments.strength,
    )
    chosen = [n for n in EXPERIMENTS if arguments.name in (n, "all") and plan.systems(n)]
    require(chosen, f"--only leaves {arguments.name} no system")

    from text_pipeline._experiments.experiment import run_experiment
    from text_pipeline._experiments.study import Study

    study = Study(plan, arguments.data, arguments.text_column, arguments.out, arguments.device)
    for name in chosen:
        print(run_experiment(study, name))
