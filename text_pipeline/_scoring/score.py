"""What a text score is, and what it is given: the outputs, and their domain's judges."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike

from text_pipeline._core.pretrained import model_revision
from text_pipeline._data.columns import SENTIMENT_WORDS, is_number, label_key
from text_pipeline._data.corpus import Domain, pick
from text_pipeline._data.layout import is_dast_corpus
from text_pipeline._data.outputs import Transfer
from text_pipeline._data.sentences import Sentence
from text_pipeline._data.words import normalise, source_key
from text_pipeline._scoring.pretrained import ADVICE, FluencyModel, Preservation, PretrainedJudge
from text_pipeline._scoring.settings import Judges
from text_pipeline._scoring.statistics import SentenceBleu, Statistic, sentence_bleu
from text_pipeline._scoring.trained import CnnJudge
from theory_checks._common.log import warn_once
from theory_checks._types import Bools, Floats, Ints

Values = Mapping[str, ArrayLike | Statistic | None]
Judge = Callable[[Sequence[str]], Floats]  # the probability that each sentence has label 1
Model = TypeVar("Model")

NEEDS = ("pretrained", "sentiment", "references")
_PRETRAINED_MODELS = 3

SURE_OF_CLAUSE = 0.9  # the CNN; kept after comparing other levels on people's ratings
_CLAUSE_END = re.compile(r"(?:^| )(?:[,;:.!?]+|and|but|yet|though|although|while|plus)(?= |$)")
_MOST_MIXED = 0.2  # of a style's real sentences

# For each label apart: a model that calls most formal text positive is right on one label only.
_LEAST_AGREEMENT = 0.7
_SENTENCES_A_LABEL = 100
_REMEDY = "if the labels do mean negative and positive, in that order, add --labels-mean sentiment"


class Meaning(NamedTuple):
    """Whether the two labels mean negative and positive, as a sentiment model assumes."""

    doubt: str | None = None  # why the labels are not taken for sentiment
    positive_label: int = 1


class Panel:
    """One domain's judges, each loaded when a score first asks.

    Attributes:
        cnn: `cnn.positive(sentences)` is the probability of label 1, [sentences].
        language_model: `surprise_alone(sentences)` is [sentences, 2], nats and word pieces.
        embeddings: `f1(sources, outputs)` is their likeness, [sentences].
        domain, settings, device: as given.
    """

    def __init__(self, domain: Domain, settings: Judges, device: torch.device) -> None:
        self.domain, self.settings, self.device = domain, settings, device

    @cached_property
    def train(self) -> list[Sentence]:
        return self.domain.train()

    @cached_property
    def cnn(self) -> CnnJudge:
        return CnnJudge(self.domain, self.settings.cache_folder, self.train)

    @cached_property
    def fills_every_clause(self) -> Bools:
        """By label. In some styles one clause speaks for all, as "please" does."""
        valid = self.domain.valid()
        texts = [normalise(row.text) for row in valid]
        labels = np.array([row.sentiment() for row in valid])
        is_right = (self.cnn.positive(texts) > 0.5) == labels
        is_mixed = is_right & has_opposed_clause(self.cnn.positive, texts, labels)
        mixed, right = (np.bincount(labels[rows], minlength=2) for rows in (is_mixed, is_right))
        fills = mixed <= _MOST_MIXED * right
        for label in np.flatnonzero(~fills):
            warn_once(
                f"{mixed[label] / right[label]:.0%} of {self.domain.name}'s sentences of label "
                f"{label} have a clause of the other, so no output for it fails as half-flipped"
            )
        return fills

    @cached_property
    def sentiment_model(self) -> PretrainedJudge:
        return self._load(PretrainedJudge, self.settings.sentiment_model)

    @cached_property
    def language_model(self) -> FluencyModel:
        return self._load(FluencyModel, self.settings.language_model)

    @cached_property
    def embeddings(self) -> Preservation:
        return self._load(Preservation, self.settings.embedding_model)

    @cached_property
    def meaning(self) -> Meaning:
        """Whether the labels are sentiment."""
        return meaning_of_labels(
            self.domain,
            self.settings.labels_mean,
            lambda sentences: self.sentiment_model.positive(sentences),
        )

    def independent(self, sentences: Sequence[str]) -> Floats:
        """The sentiment model's probability of label 1, for scores that need "sentiment"."""
        positive = self.sentiment_model.positive(sentences)
        return positive if self.meaning.positive_label == 1 else 1 - positive

    @cached_property
    def references(self) -> dict[tuple[str, int], tuple[str, ...]]:
        """Human rewrites, by `source_key` and target label."""
        found: dict[tuple[str, int], set[str]] = {}
        for source, rewrites in self.domain.rewrites():
            key = source_key(source.text), 1 - source.sentiment()
            found.setdefault(key, set()).update(map(normalise, rewrites))
        return {key: tuple(sorted(found[key])) for key in sorted(found)}

    def _load(self, kind: Callable[[str, torch.device], Model], name: str) -> Model:
        return _loaded(kind, name, self.device, model_revision(name, ADVICE))


@lru_cache(maxsize=_PRETRAINED_MODELS)
def _loaded(kind: Any, name: str, device: torch.device, revision: str) -> Any:
    """Domains share their models. `revision` is a key only, so that a changed folder is reread."""
    return kind(name, device)


def clauses_of(sentence: str) -> list[str]:
    """Of a normalised sentence, each as a sentence of its own."""
    return [f"{clause.strip()} ." for clause in _CLAUSE_END.split(sentence) if clause.strip()]


def opposed(judge: Judge, texts: Sequence[str], targets: Ints) -> Floats:
    """The probability of the label that is not the target."""
    probability_of_1 = judge(texts)
    return np.where(targets == 1, 1 - probability_of_1, probability_of_1)


def has_opposed_clause(judge: Judge, sentences: Sequence[str], targets: Ints) -> Bools:
    """Whether each has several clauses, of which one is surely not in the target's style."""
    split = [(row, found) for row, found in enumerate(map(clauses_of, sentences)) if len(found) > 1]
    rows = np.array([row for row, found in split for _ in found], dtype=int)
    texts = [text for _, found in split for text in found]
    return np.isin(
        np.arange(len(sentences)), rows[opposed(judge, texts, targets[rows]) > SURE_OF_CLAUSE]
    )


def meaning_of_labels(domain: Domain, stated: str, judge: Judge) -> Meaning:
    """By what the user `stated`, else by the labels' names, else by how often `judge` agrees."""
    if stated == "other":
        return Meaning("it assumes sentiment, and --labels-mean is other")
    names = domain.columns.labels
    if names and {SENTIMENT_WORDS.get(name) for name in names} == {0, 1}:
        return Meaning(positive_label=SENTIMENT_WORDS[names[1]])
    if stated == "sentiment":
        return Meaning()
    if names and not all(map(is_number, names)):
        return Meaning(f"it assumes sentiment, and the labels are {' and '.join(names)}; {_REMEDY}")
    # Amazon's and Yahoo's labels are too noisy to pass the test below.
    if names is None and is_dast_corpus(domain.name, domain.files):
        return Meaning()
    labelled = _labelled(domain)
    if all(label_key(row.label or "") in SENTIMENT_WORDS for row in labelled):
        return Meaning()
    return _by_agreement(domain.name, labelled, judge)


def _labelled(domain: Domain) -> list[Sentence]:
    """Validation sentences, and training sentences where those are few."""
    rows = [row for row in domain.valid() if row.label]
    if min(sum(row.sentiment() == label for row in rows) for label in (0, 1)) < _SENTENCES_A_LABEL:
        rows += [row for row in domain.train() if row.label]
    return rows


def _by_agreement(name: str, labelled: Sequence[Sentence], judge: Judge) -> Meaning:
    agreement = []
    for label in (0, 1):
        texts = pick([row.text for row in labelled if row.sentiment() == label], _SENTENCES_A_LABEL)
        positive = judge([normalise(text) for text in texts]) > 0.5
        agreement.append(float(np.mean(positive == label)) if texts else 0.0)
    finding = (
        f"the sentiment model agrees with {agreement[0]:.0%} of {name}'s label 0 and "
        f"{agreement[1]:.0%} of its label 1"
    )
    if min(agreement) < _LEAST_AGREEMENT:
        return Meaning(f"it assumes sentiment, and {finding}; {_REMEDY}")
    warn_once(f"{finding}, so they are taken for sentiment; --labels-mean says if they are")
    return Meaning()


class TextCase:
    """What a `TextScore` is called with. Each sequence has an entry for each sentence.

    The order is fixed by the sentences, not by their file, so that row order changes no score.

    Attributes:
        sources, outputs: lower-cased and tokenised, with single spaces. An output may be empty.
        written_sources, written_outputs: as the file spells them.
        targets: the label to transfer to, 0 or 1.
        references: each source's human rewrites, tokenised; none, one or several.
        filled: whether the output has any word.
        places: where each sentence was among the rows that were given, from 0.
        judges: the domain's `Panel`.

    See `TextScore` for an example.
    """

    def __init__(self, rows: Sequence[Transfer], judges: Panel) -> None:
        ordered = sorted(
            (
                row.target,
                normalise(row.source),
                normalise(row.output),
                row.source,
                row.output,
                place,
            )
            for place, row in enumerate(rows)
        )
        # Perplexity reads the outputs as running text, where like neighbours would lower it.
        shuffled = [ordered[index] for index in np.random.default_rng(0).permutation(len(rows))]
        targets, sources, outputs, written_sources, written_outputs, places = zip(
            *shuffled, strict=True
        )
        self.places: tuple[int, ...] = places
        self.sources: tuple[str, ...] = sources
        self.outputs: tuple[str, ...] = outputs
        self.written_sources: tuple[str, ...] = written_sources
        self.written_outputs: tuple[str, ...] = written_outputs
        self.targets = _read_only(np.array(targets))
        self.references = tuple(
            judges.references.get((source_key(source), target), ())
            for source, target in zip(sources, targets, strict=True)
        )
        self.filled = _read_only(np.array([output != "" for output in outputs]))
        self.judges = judges

    def __len__(self) -> int:
        return len(self.sources)

    def on_target(self, probability_of_1: Floats) -> Floats:
        """From a judge's probability of label 1 to that of the target, in %; 0 for no output."""
        probability = np.where(self.targets == 1, probability_of_1, 1 - probability_of_1)
        return np.where(self.filled, 100 * probability, 0.0)

    @cached_property
    def confidence(self) -> Floats:
        """The CNN judge's probability of each output's target, in %."""
        return _read_only(self.on_target(self.judges.cnn.positive(self.outputs)))

    @cached_property
    def source_bleu(self) -> SentenceBleu:
        """Each output's BLEU against its source."""
        return sentence_bleu(self.outputs, [[source] for source in self.sources])


class TextScore(ABC):
    """A score of a system's outputs. Subclass it, set `columns` and write `__call__`.

    Attributes:
        columns: the key of each number in the results, and its heading in tables.
        decimals: how many a table shows.
        needs: any of "pretrained" (downloaded models), "sentiment" (labels that mean negative and
            positive, which implies "pretrained") and "references" (human rewrites of every
            source). Where a need is not met, the score is left out with the reason.
        revision: optional, for the signature. Raise it with any change that moves the numbers.
            Without it, a user's score is known by a hash of its module's file.

    >>> class Unchanged(TextScore):
    ...     columns = {"unchanged": "Same"}
    ...
    ...     def __call__(self, case):
    ...         return {"unchanged": [100 * (s == o) for s, o in zip(case.sources, case.outputs)]}
    >>> from text_pipeline import check_text_score
    >>> check_text_score(Unchanged)
    """

    columns: Mapping[str, str]
    decimals: int = 1
    needs: Collection[str] = ()
    revision: int

    @abstractmethod
    def __call__(self, case: TextCase) -> Values:
        """For each key of `columns`, one of these:

        - a number for each sentence, [sentences], whose mean is reported with an interval;
        - a `Statistic`, for another function of sums over sentences, with an interval;
        - one number, which gets no interval; or None, if the score is undefined.
        """

    def method(self, judges: Panel) -> str:
        """For the signature: the models, data and settings that decide the numbers."""
        return ""

    def _unfit(self, judges: Panel) -> str | None:
        """Why these judges cannot give the score, once its `needs` are met."""
        return None


def _read_only(array: np.ndarray) -> np.ndarray:
    """Scores share a case, so none may change it."""
    array.flags.writeable = False
    return array
