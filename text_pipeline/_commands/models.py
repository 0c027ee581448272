"""The commands that make or use a run."""

import gc
import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from text_pipeline._commands import arguments as shared
from text_pipeline._data.lines import read_lines
from text_pipeline._data.sentences import read_sentences
from text_pipeline._data.tiny import write_tiny_corpus
from text_pipeline._models.lstm.settings import ModelName, TextSettings
from text_pipeline._models.matte_edit.settings import EDIT_MODEL, EditSettings
from theory_checks._common.cli import Parser
from theory_checks._common.errors import require
from theory_checks._common.log import say
from theory_checks._common.options import add_options, given_options


def train(parser: Parser, words: list[str]) -> None:
    """Train a model without labels; the same command resumes."""
    shared.add_data(parser, required=False, help=" (the tiny preset has a built-in corpus)")
    parser.add_argument("--out", type=Path, required=True, metavar="RUN")
    shared.add_device(parser)
    settings: EditSettings | TextSettings
    if _asks_for_lstm(words):
        shared.add_training(parser)
        arguments = parser.parse_args(words)
        settings = shared.settings_from(arguments)
    else:
        parser.add_argument(
            "--model",
            choices=(EDIT_MODEL, *get_args(ModelName)),
            help=f"(default: {EDIT_MODEL}). The others are the paper's LSTM models: add one to "
            "--help for their settings. --preset alone trains matte",
        )
        add_options(parser, EditSettings, f"settings of {EDIT_MODEL}")
        arguments = parser.parse_args(words)
        settings = EditSettings(**given_options(arguments, EditSettings))
    tiny = vars(arguments).get("preset") == "tiny"
    require(arguments.data or tiny, "give --data, or try --preset tiny")

    from text_pipeline._torchrun import train_together
    from text_pipeline._train import train

    with tempfile.TemporaryDirectory() as built_in:
        if not arguments.data:
            write_tiny_corpus(Path(built_in))
        run = (train_together if shared.under_torchrun() else train)(
            arguments.data or built_in,
            arguments.out,
            settings,
            text_column=arguments.text_column,
            device=arguments.device,
        )
    if run is None:  # torchrun's first process reports
        return
    print(f"run: {run.folder}")
    print(f"domains: {', '.join(run.domains)}")
    print(f"styles: {', '.join(run.styles) or 'none yet; add one with the style command'}")


def _asks_for_lstm(words: list[str]) -> bool:
    """By --model, or else by a flag that only the LSTM models have."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--model", nargs="?")
    if model := parser.parse_known_args(words)[0].model:
        return model in get_args(ModelName)
    given = {word[2:].partition("=")[0].replace("-", "_") for word in words if word[:2] == "--"}
    return bool(given & {"preset", *vars(TextSettings())} - set(vars(EditSettings())))


def transfer(parser: Parser, words: list[str]) -> None:
    """Rewrite each line in a style; one line out for each line in."""
    parser.add_argument("run", type=Path, metavar="RUN")
    parser.add_argument("file", type=Path, nargs="?", metavar="FILE", help="(default: stdin)")
    parser.add_argument("--to", required=True, metavar="STYLE")
    parser.add_argument("--domain", metavar="D", help="only the LSTM models need one")
    parser.add_argument(
        "--explain", action="store_true", help="also show each [old → new] span, on standard error"
    )
    shared.add_strength(parser)
    shared.add_device(parser)
    arguments = parser.parse_intermixed_args(words)
    gc.disable()  # searching the libraries' objects for garbage takes a quarter of the start-up

    from text_pipeline._core.run import Run

    run = Run(arguments.run, device=arguments.device)
    gc.freeze()
    gc.enable()
    choices = {name: vars(arguments)[name] for name in ("to", "domain", "strength")}
    # A wrong name is refused before anyone types a sentence.
    (run.explain if arguments.explain else run.transfer)([], **choices)
    for warning in run.warnings:
        say(f"warning: {warning}")
    lines = read_lines(None if arguments.file in (None, Path("-")) else arguments.file)
    if not arguments.explain:
        for output in run.transfer(lines, **choices):
            print(output)
        return
    for number, (line, rewrite) in enumerate(
        zip(lines, run.explain(lines, **choices), strict=True), 1
    ):
        print(rewrite.output, flush=True)
        for start, end, old, new in reversed(rewrite.edits):
            line = f"{line[:start]}[{old} → {new}]{line[end:]}"
        say(f"line {number}: {line}" + f" ({rewrite.note})" * bool(rewrite.note))


def style(parser: Parser, words: list[str]) -> None:
    """Add a style to a run, from exemplar sentences."""
    parser.add_argument("--name", required=True, metavar="STYLE")
    parser.add_argument("--domain", metavar="D", help="the exemplars' domain")
    parser.add_argument(
        "--opposite", type=Path, metavar="FILE", help="matte-edit: sentences that lack the style"
    )
    arguments, exemplars = _run_and_sentences(parser, words)
    others = read_sentences(arguments.opposite, arguments.text_column) if arguments.opposite else []

    from text_pipeline._core.run import Run

    Run(arguments.run, device="cpu").add_style(
        arguments.name, exemplars, domain=arguments.domain, opposite=[row.text for row in others]
    )
    print(f"added the style {arguments.name} from {len(exemplars):,} exemplars")


def adapt(parser: Parser, words: list[str]) -> None:
    """Add a domain to a run, learning only its embedding."""
    parser.add_argument("--domain", required=True, metavar="D", help="the new domain's name")
    shared.add_device(parser)
    arguments, sentences = _run_and_sentences(parser, words)

    from text_pipeline._core.run import Run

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
