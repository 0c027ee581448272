"""Fit the rankers of matte-edit's searches to labelled validation drafts.

    python benchmarks/tune_search.py RUN DATA [--thorough | --civil] [--write JSON]

It fits fast's and careful's, or with --thorough that search's, which builds on the other two.
With --civil it fits the confidence for the run's style "civil", in that domain of `fetch --styles`.
No judge of `evaluate` is used. search_labels.tsv has a language model's verdicts, by the rules in
blind_reading.py: for each sentence, whether it has a style to lose, and which drafts are clean.
The model also wrote everyday_sentences.tsv, which adds what users type to the reviews.
A draft is stored as the digests of its fills, and counts if RUN proposes them all.
The shipped weights came from the run of docs/results.md, and civil's from the preset quick.
The rankers choose the drafts of neutral sentences, so another pass moves the weights a little.
"""

import argparse
import hashlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from torch.nn.functional import binary_cross_entropy_with_logits

from text_pipeline import Run
from text_pipeline._core.model import LEAST_CONFIDENCE
from text_pipeline._data.columns import SENTIMENTS
from text_pipeline._data.corpus import Domain, find_domains, pick
from text_pipeline._data.outputs import Transfer, write_outputs
from text_pipeline._data.surface import free_words
from text_pipeline._data.words import find_words, keys_of
from text_pipeline._models.matte_edit.civil import CIVIL_SIGNS, Softener
from text_pipeline._models.matte_edit.drafts import Fill
from text_pipeline._models.matte_edit.ranker import Ranker
from text_pipeline._models.matte_edit.run import EditRun
from text_pipeline._models.matte_edit.search import Attempt, Candidate, Editor, Search, leaders
from text_pipeline._models.matte_edit.settings import CAREFUL, CIVIL, FAST, THOROUGH
from text_pipeline._models.matte_edit.signs import ALL_SIGNS, WORD_SIGNS
from text_pipeline._models.matte_edit.thorough import THOROUGH_SIGNS, ThoroughSearch
from theory_checks._common.errors import require
from theory_checks._common.files import write_text
from theory_checks._common.log import say
from theory_checks._types import Floats

LABELS = Path(__file__).with_name("search_labels.tsv")
EVERYDAY = Path(__file__).with_name("everyday_sentences.tsv")
UNDUE = "everyday, neutral or in the style"
UNITS = {FAST: 24, CAREFUL: 24, THOROUGH: 0, CIVIL: 0}
FOLDS, RIDGE, RANKING, STEPS, LEARNING_RATE, DIGITS = 5, 3e-3, 0.15, 250, 0.03, 4
BEST_DRAFTS, AT_ONCE = 6, 200  # drafts of a sentence; sentences
# thorough is slow, so it sees fewer sentences.
WRITTEN_SENTENCES = {"yelp": 700, "imdb": 90, "amazon": 90, "everyday": 100}
Drafts = list[tuple[Attempt, list[Candidate], Floats]]  # with their signs


class Verdicts(NamedTuple):
    """Of one sentence."""

    opposed: bool  # if it is neutral, no edit is due
    clean: dict[str, bool]  # by each draft's `name_of`


Labels = dict[str, Verdicts]  # by the digest of each sentence


class Task(NamedTuple):
    name: str
    target: int
    texts: list[str]


class Group(NamedTuple):
    """The labelled drafts of one sentence."""

    domain: str
    opposed: bool
    signs: Floats
    clean: Floats


def digest(words: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:8]


def name_of(fills: Sequence[Fill]) -> str:
    return "+".join(digest([str(fill.span), *fill.phrase])[:5] for fill in fills)


def read_labels(path: Path) -> Labels:
    labels = {}
    for line in path.read_text(encoding="utf-8").splitlines()[1:]:
        source, opposed, clean, others = line.split("\t")
        verdicts = dict.fromkeys(others.split(), False) | dict.fromkeys(clean.split(), True)
        labels[source] = Verdicts(opposed == "1", verdicts)
    return labels


def begun(search: Editor, texts: Sequence[str]) -> list[Attempt]:
    found = [find_words(text) for text in texts]
    keys = [[word.key for word in words] for words in found]
    return search.begin(keys, list(map(free_words, texts, found)))


def labelled_drafts(search: Search, attempts: list[Attempt], labels: Labels) -> Drafts:
    choices = []
    for attempt, fills in zip(attempts, search.fills(attempts), strict=True):
        by_name = {name_of([fill]): fill for fill in fills}
        drafts = [name.split("+") for name in labels[digest(attempt.source.keys)].clean]
        proposed = [names for names in drafts if by_name.keys() >= {*names}]
        choices.append([tuple(by_name[name] for name in names) for names in proposed])
    chosen = search.scored([attempt.source for attempt in attempts], choices)
    return list(zip(attempts, chosen, search.signs(attempts, chosen), strict=True))


def best_drafts(search: Search, attempts: list[Attempt]) -> Drafts:
    """Thorough's are of the sentences that careful doubts."""
    if isinstance(search, ThoroughSearch):
        return list(search.assess(attempts))
    chosen = [leaders(found, BEST_DRAFTS) for found in search.candidates(attempts)]
    return [
        one for one in zip(attempts, chosen, search.signs(attempts, chosen), strict=True) if one[1]
    ]


def civil_groups(run: EditRun, domain: Domain, labels: Labels) -> Iterator[Group]:
    """A sentence has one draft, which is stored as its own digest."""
    editor = Softener(run.model, run.fitted_style(CIVIL), strength=1.0)
    texts = [row.text for row in domain.valid() if digest(keys_of(row.text)) in labels]
    for attempt, draft, signs in editor.assess(begun(editor, texts)):
        if (clean := labels[digest(attempt.source.keys)].clean.get(digest(draft.keys))) is not None:
            yield Group(domain.name, True, signs[None], np.array([clean], dtype=float))


def tasks_of(data: str, path: Path, labels: Labels, most: dict[str, int]) -> Iterator[Task]:
    """Nearly every line of a review has a style to lose, so reviews alone teach no restraint."""
    everyday = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]
    everyday = pick(everyday, most.get("everyday", len(everyday)))
    reviews = {}
    for name, domain in find_domains(data).items():
        rows = {digest(keys_of(row.text)): row for row in domain.valid() if row.label}
        reviews[name] = [rows[one] for one in sorted(rows.keys() & labels.keys())[: most.get(name)]]
    for target, style in enumerate(SENTIMENTS):
        for name, known in reviews.items():
            yield Task(name, target, [row.text for row in known if row.sentiment() != target])
        texts = [
            text
            for label, text in everyday
            if digest(keys_of(text)) in labels and label == SENTIMENTS[1 - target]
        ]
        yield Task("everyday", target, texts)
        yield Task(UNDUE, target, [text for label, text in everyday if label in ("neutral", style)])


def groups_of(
    run: EditRun, task: Task, labels: Labels, unlabelled: list[Transfer] | None
) -> Iterator[Group]:
    style = SENTIMENTS[task.target]
    search = run.search(style, task.name if task.name in run.domains else None, 1.0)
    for start in range(0, len(task.texts), AT_ONCE):
        say(f"{task.name}, to {style}: {start} of {len(task.texts)} sentences")
        attempts = begun(search, task.texts[start : start + AT_ONCE])
        if task.name == UNDUE:
            for _, drafts, signs in best_drafts(search, attempts):
                yield Group(UNDUE, False, signs, np.zeros(len(drafts)))
            continue
        found = (
            best_drafts(search, attempts)
            if run.preset == THOROUGH or unlabelled is not None
            else []
        )
        if unlabelled is not None:
            unlabelled += [
                Transfer(" ".join(attempt.source.keys), " ".join(one.draft.keys), task.target)
                for attempt, drafts, _ in found
                for one in drafts
                if name_of(one.fills) not in labels[digest(attempt.source.keys)].clean
            ]
        if run.preset != THOROUGH:
            found = labelled_drafts(search, attempts, labels)
        for attempt, drafts, signs in found:
            opposed, verdicts = labels[digest(attempt.source.keys)]
            clean = np.array([verdicts.get(name_of(one.fills), np.nan) for one in drafts], float)
            if (known := ~np.isnan(clean)).any():
                yield Group(task.name, opposed, signs[known], clean[known])


def fit(groups: Sequence[Group], units: int) -> Ranker:
    """One loss makes the chances true, and another puts a clean draft first in its sentence."""
    signs = np.concatenate([group.signs for group in groups])
    centre, spread = signs.mean(axis=0), np.where(np.ptp(signs, axis=0), signs.std(axis=0), 1)
    standard = torch.tensor((signs - centre) / spread, dtype=torch.float32)
    clean = torch.tensor(np.concatenate([group.clean for group in groups]), dtype=torch.float32)
    counts = torch.tensor([len(group.clean) for group in groups])
    sentence = torch.arange(len(groups)).repeat_interleave(counts)
    apt = clean * torch.tensor([group.opposed for group in groups])[sentence]
    weight = counts[sentence] ** -0.5  # as a sentence's drafts are much alike
    has_clean = torch.tensor([bool(group.clean.any()) for group in groups])

    torch.manual_seed(0)
    layer = torch.nn.Linear(len(centre), 1 + units)
    unit_weights = (0.1 * torch.randn(units)).requires_grad_()
    optimiser = torch.optim.Adam([*layer.parameters(), unit_weights], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
    for _ in range(STEPS):
        columns = layer(standard)
        logits = columns[:, 0] + columns[:, 1:].relu() @ unit_weights
        odds = logits.clamp(-30, 30).exp()
        of_all, of_clean = (
            torch.zeros(len(groups)).index_add(0, sentence, part)[has_clean]
            for part in (odds, odds * clean)
        )
        loss = binary_cross_entropy_with_logits(logits, apt, weight / weight.mean())
        loss += RANKING * (of_all / of_clean).log().sum() / len(groups)
        loss += RIDGE * (layer.weight.square().sum() + unit_weights.square().sum())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    weights = layer.weight.detach().numpy().T / spread[:, None]
    intercepts = layer.bias.detach().numpy() - centre @ weights
    return Ranker(weights, intercepts, unit_weights.detach().double().numpy())


def report(name: str, groups: Sequence[Group]) -> None:
    """Of the draft that a fit to the other sentences puts first."""
    chosen, chances = np.zeros(len(groups)), np.zeros(len(groups))
    for fold in range(FOLDS):
        ranker = fit([one for row, one in enumerate(groups) if row % FOLDS != fold], UNITS[name])
        for row in range(fold, len(groups), FOLDS):
            logits = ranker.logits(groups[row].signs)
            chosen[row], chances[row] = groups[row].clean[logits.argmax()], expit(logits.max())
    print(f"{name}: {sum(len(group.clean) for group in groups):,} drafts, {FOLDS} folds")
    for domain in dict.fromkeys(group.domain for group in groups):
        own = [row for row, group in enumerate(groups) if group.domain == domain]
        rates = (np.mean([of(groups[row].clean) for row in own]) for of in (np.mean, np.max))
        print(
            f"  {domain}: {len(own)} sentences; clean {chosen[own].mean():.0%}; "
            + "at random {:.0%}; at best {:.0%}".format(*rates)
        )
        if sure := [row for row in own if chances[row] >= LEAST_CONFIDENCE]:
            print(
                f"    by default {len(sure) / len(own):.0%} are changed, and "
                f"{chosen[sure].mean():.0%} of those clean, at {chances[sure].mean():.0%}"
            )
    print(f"  AUC of the confidence: {roc_auc_score(chosen, chances):.2f}")


def as_json(name: str, signs: Sequence[str], ranker: Ranker) -> str:
    """A line for each sign."""
    weights, intercepts, unit_weights = (part.round(DIGITS).tolist() for part in ranker)
    rows = [
        ("intercepts", intercepts),
        ("unit_weights", unit_weights),
        *zip(signs, weights, strict=True),
    ]
    lines = [f'  "{key}": {json.dumps(values)}' for key, values in rows]
    return f' "{name}": {{\n' + ",\n".join(lines) + "\n }"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("data")
    parser.add_argument("--thorough", action="store_true")
    parser.add_argument("--civil", action="store_true")
    parser.add_argument("--writer", help="thorough's language model")
    parser.add_argument("--labels", type=Path, default=LABELS)
    parser.add_argument("--everyday", type=Path, default=EVERYDAY)
    parser.add_argument("--write", type=Path, help="the weights, as in matte_edit/rankers.json")
    parser.add_argument("--unlabelled", type=Path, help="the best drafts that lack a label")
    arguments = parser.parse_args()
    run = Run(arguments.run)
    if not isinstance(run, EditRun):
        raise SystemExit(f"{arguments.run} is no matte-edit")
    run = run.with_preset(THOROUGH if arguments.thorough else CAREFUL, writer=arguments.writer)
    labels = read_labels(arguments.labels)
    unlabelled: list[Transfer] | None = [] if arguments.unlabelled else None
    if arguments.civil:
        groups = list(civil_groups(run, find_domains(arguments.data)[CIVIL], labels))
    else:
        tasks = tasks_of(
            arguments.data,
            arguments.everyday,
            labels,
            WRITTEN_SENTENCES if arguments.thorough else {},
        )
        groups = [
            one for task in tasks if task.texts for one in groups_of(run, task, labels, unlabelled)
        ]
    if unlabelled is not None:
        write_outputs(arguments.unlabelled, unlabelled)
    require(len(groups) >= FOLDS, "too few of this run's drafts have a label")
    stored, fitted = [], {FAST: WORD_SIGNS, CAREFUL: ALL_SIGNS}
    if arguments.thorough or arguments.civil:
        fitted = {CIVIL: CIVIL_SIGNS} if arguments.civil else {THOROUGH: THOROUGH_SIGNS}
    for name, signs in fitted.items():
        seen = [group._replace(signs=group.signs[:, : len(signs)]) for group in groups]
        report(name, seen)
        stored.append(as_json(name, signs, fit(seen, UNITS[name])))
    if arguments.write:
        write_text(arguments.write, "{\n" + ",\n".join(stored) + "\n}\n")


if __name__ == "__main__":
    main()
