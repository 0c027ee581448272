"""The command that runs an experiment with confounders."""

from pathlib import Path

from text_pipeline._commands import arguments as shared
from text_pipeline._experiments.confounded_plan import (
    CONFOUNDED_SYSTEMS,
    BaselineSettings,
    ConfoundedPlan,
)
from text_pipeline._models.confounders.settings import ConfounderSettings
from theory_checks._common.cli import Parser
from theory_checks._common.errors import require
from theory_checks._common.options import add_options, given_options

# Review sentences are often neutral, so the classifiers are less sure and need more weight.
_CATEGORIES_LAMBDA = 25.0


def experiment(parser: Parser, name: str, words: list[str]) -> None:
    parser.prog, parser.description = f"{parser.prog} {name}", "The same command resumes."
    if name == "punctuation":
        shared.add_data(parser, required=True)
        parser.add_argument("--domain", default="yelp", metavar="D", help="(default: yelp)")
    else:
        help = "holds CATEGORY.neg.txt and CATEGORY.pos.txt"
        parser.add_argument("--data", type=Path, required=True, metavar="DIR", help=help)
        shared.add_text_column(parser)
        parser.set_defaults(lambda_style=_CATEGORIES_LAMBDA, lambda_orthogonal=_CATEGORIES_LAMBDA)
        parser.description += f" Here λ1 and λ2 default to {_CATEGORIES_LAMBDA:g}."
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    shared.add_only(parser, CONFOUNDED_SYSTEMS)
    shared.add_device(parser)
    add_options(parser, ConfoundedPlan, "scope")
    shared.add_judges(parser)
    add_options(parser, ConfounderSettings, "settings")
    add_options(parser, BaselineSettings, "pretrained systems")
    arguments = parser.parse_args(words)
    require("method" not in arguments, "an experiment chooses its methods; --only narrows them")
    plan = ConfoundedPlan(
        settings=ConfounderSettings(**given_options(arguments, ConfounderSettings)),
        baselines=BaselineSettings(**given_options(arguments, BaselineSettings)),
        judges=shared.judges_from(arguments),
        only=tuple(arguments.only or CONFOUNDED_SYSTEMS),
        **given_options(arguments, ConfoundedPlan),
    )

    from text_pipeline._data.corpus import choose, find_domains
    from text_pipeline._experiments.confounded_report import run_confounded
    from text_pipeline._experiments.confounded_study import ConfoundedStudy
    from text_pipeline._experiments.confounded_tasks import categories_task, punctuation_task
    from theory_checks._common.devices import choose_device

    device = choose_device(arguments.device)
    if name == "punctuation":
        domains = find_domains(arguments.data, arguments.text_column)
        domain = domains[choose("domain", arguments.domain, list(domains))]
        task = punctuation_task(domain, plan.split)
    else:
        task = categories_task(arguments.data, arguments.text_column, plan.split)
    print(run_confounded(ConfoundedStudy(plan, task, arguments.out, device)))
