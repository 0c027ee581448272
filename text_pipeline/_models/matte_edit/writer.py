"""A causal language model that rewrites a sentence as some examples were rewritten.

Smaller models than the default, such as SmolLM2-360M, mostly copy.
"""

import re
from collections import deque
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import torch
from torch import Tensor

from text_pipeline._core.backbone import Keys
from text_pipeline._core.pretrained import load_pretrained
from text_pipeline._data.words import keys_of, spaced
from text_pipeline._models.matte_edit.int8 import give_back_gaps, has_int8, in_int8
from text_pipeline._models.matte_edit.ngrams import Phrase, is_negated
from text_pipeline._models.matte_edit.trees import Pieces, Tree, attend_by_tree, read
from theory_checks._common.errors import require
from theory_checks._types import Floats

_BRANCHES, _BRANCHES_AT_A_PLACE = 3, 2
_COPYING = 1.0  # nats that a piece of the source gains
_HOPELESS = 5.0  # nats behind the likeliest branch
_SPARE_PIECES = 5  # that a draft may have beyond its source
_LEFT_BEHIND = 5.0  # nats behind the likeliest draft, from which one is read no further
_REJOINED = 2  # pieces of the source in a row, after which a neutral rest is taken as copied
_NEUTRAL = 1.0  # nats of pull
_COPIED_NATS, _UNREAD_NATS = 0.1, 0.5  # a piece, of such a rest and of a rival left behind
_PIECES_AT_ONCE = 120  # of questions; with its answers, each takes about 3 MB
_LETTERS = re.compile(r" ?[a-z]+|'[a-z]+|-| I")
_CAPITALISED = re.compile(r" [A-Z][a-z]*")


class LanguageModel:
    def __init__(self, name: str, device: torch.device) -> None:
        advice = "give --writer a folder that holds it"
        load = partial(load_pretrained, "AutoModelForCausalLM", name, device, advice)
        self.network, self._tokeniser = load("auto" if has_int8(device) else torch.float32)
        count = self.network.get_output_embeddings().weight.shape[0]
        if has_int8(device):
            self.network = in_int8(self.network, lambda: load("auto")[0])
        # Whether each row of a call is rounded as it would be alone.
        self.rows_are_apart = has_int8(device) and self.network.config.model_type == "llama"
        attend_by_tree(self.network)
        self.pieces: list[str] = self._tokeniser.batch_decode([[n] for n in range(count)])

    def encode(self, text: str) -> Pieces:
        pieces = self._tokeniser.encode(text, add_special_tokens=False, split_special_tokens=True)
        return tuple(pieces)

    def decode(self, pieces: Sequence[int]) -> str:
        return self._tokeniser.decode(list(pieces))


@lru_cache(maxsize=1)
def load_language_model(name: str, device: torch.device) -> LanguageModel:
    return LanguageModel(name, device)


class Prompt(NamedTuple):
    """`aim` ends "rewritten to ...", and `label` stands before each rewritten text."""

    aim: str
    label: str
    examples: Sequence[tuple[Keys, Keys]]

    def opening(self) -> str:
        task = f"Each text is rewritten to {self.aim}, with as few words changed as possible."
        shown = [f"\nText:{self.question(old)}{_answer(new)}" for old, new in self.examples]
        return "".join([task + "\n", *shown]) + "\nText:"

    def question(self, keys: Keys) -> str:
        """What follows "Text:"."""
        return f"{_answer(keys)}{self.label}:"


class Writing(NamedTuple):
    copying: float  # the nats of copying the sentence
    drafts: dict[Phrase, float]  # those of each rival, and of the model's own drafts


@dataclass(eq=False)
class _Branch:
    pieces: Pieces
    goal: Pieces = ()  # of a rival
    nats: float = 0.0
    is_whole: bool = False


class Writer:
    """`pulls` is [2, vocabulary]: the nats that a piece gains, plain and after a negator.

    `costs` are those that it loses unless the source has it.
    """

    def __init__(self, model: LanguageModel, prompt: Prompt, pulls: Floats, costs: Floats) -> None:
        line_end = model.encode("\n")
        require(line_end, "the writer cannot write the end of a line; give --writer another model")
        self._model, self._prompt, self._end = model, prompt, line_end[-1]
        self._trunk = Tree(model.encode(prompt.opening()))
        read(model.network, {self._trunk: [()]})
        self._pulls, self._costs = torch.tensor(pulls).float(), torch.tensor(costs).float()
        self._inner = torch.tensor([bool(_LETTERS.fullmatch(one)) for one in model.pieces])
        self._opening = torch.tensor([bool(_CAPITALISED.fullmatch(one)) for one in model.pieces])

    def write(self, asked: Sequence[tuple[Keys, Sequence[Keys]]]) -> list[Writing]:
        """For each sentence and its rivals. They share the network's calls, if that is exact."""
        give_back_gaps()  # that the search left, as memory peaks here
        found: list[Writing] = [Writing(0.0, {})] * len(asked)
        waiting = deque(enumerate(asked))
        jobs: dict[Tree, tuple[int, Generator[list[Pieces], None, Writing]]] = {}
        room = _PIECES_AT_ONCE if self._model.rows_are_apart else 1
        while waiting or jobs:
            while waiting and sum(len(tree.question) for tree in jobs) < room:
                row, (keys, rivals) = waiting.popleft()
                tree = Tree(self._model.encode(self._prompt.question(keys)), self._trunk)
                jobs[tree] = row, self._write(tree, keys, rivals)
            wanted = {}
            for tree, (row, job) in list(jobs.items()):
                try:
                    wanted[tree] = next(job)
                except StopIteration as end:
                    found[row] = end.value
                    del jobs[tree]
            if wanted:
                read(self._model.network, wanted)
        return found

    def _write(
        self, tree: Tree, keys: Keys, rivals: Sequence[Keys]
    ) -> Generator[list[Pieces], None, Writing]:
        """Yields what `tree` must read next. Drafts far behind the likeliest must wait."""
        source = self._model.encode(_answer(keys))
        goals = [self._model.encode(_answer(rival)) for rival in rivals]
        known = [_Branch(goal[: min(_shared(goal, source), len(goal) - 1)], goal) for goal in goals]
        pulling = [
            at for at, piece in enumerate(source) if self._pulls[:, piece].min() <= -_NEUTRAL
        ]
        copied = source[: 1 + max([*pulling[-1:], *(len(one.pieces) for one in known), 0])]
        yield [copied[:-1]]
        starts, regret = self._starts(tree, source, len(copied))
        if regret < _HOPELESS and copied != source:  # a draft may still begin in the neutral rest
            copied = source
            yield [copied[:-1]]
            starts, _ = self._starts(tree, source, len(copied))
        copying = tree.nats(copied) + _COPIED_NATS * (len(source) - len(copied))
        own = [_Branch(start) for start in starts]
        while True:
            for branch in known + own:
                self._advance(tree, source, branch)
            own = [
                one for one in own if one.is_whole or len(one.pieces) <= len(source) + _SPARE_PIECES
            ]
            most = min((one.nats for one in known + own), default=0.0) + _LEFT_BEHIND
            wanted = [one.pieces for one in known + own if not one.is_whole and one.nats <= most]
            if not wanted:
                break
            yield wanted
        drafts = {
            tuple(rival): one.nats + _UNREAD_NATS * (len(one.goal) - len(one.pieces))
            for rival, one in zip(rivals, known, strict=True)
        }
        # The key of a placeholder is a capital, which reading the text again would lose.
        cased = {key.lower(): key for key in keys}
        for one in own:
            if one.is_whole:
                written = keys_of(self._model.decode(one.pieces[:-1]))
                drafts.setdefault(tuple(cased.get(key, key) for key in written), one.nats)
        return Writing(copying, drafts)

    def _advance(self, tree: Tree, source: Pieces, branch: _Branch) -> None:
        """As far as `tree` has read. A rival keeps to its goal, and the others are greedy."""
        while not branch.is_whole:
            pieces = branch.pieces
            branch.nats, rest = tree.nats(pieces), self._neutral_rest(source, pieces)
            if rest and branch.goal in ((), pieces + rest):
                branch.pieces, branch.nats = pieces + rest, branch.nats + _COPIED_NATS * len(rest)
                branch.is_whole = True
            elif pieces == branch.goal if branch.goal else pieces[-1] == self._end:
                branch.is_whole = True
            elif pieces not in tree.log_p:
                return
            elif branch.goal:
                branch.pieces = branch.goal[: len(pieces) + 1]
            else:
                branch.pieces += (int((tree.log_p[pieces] + self._bias(source, pieces)).argmax()),)

    def _neutral_rest(self, source: Pieces, written: Pieces) -> Pieces:
        """What is left of the source, once a draft has left it and come back for good."""
        for end in range(_shared(source, written) + 1, len(source)):
            same = 1 if end == len(source) - 1 else _REJOINED
            is_back = source[:end][-same:] == written[-same:]
            if is_back and self._pulls[:, source[end:]].min() > -_NEUTRAL:
                return source[end:]
        return ()

    def _starts(self, tree: Tree, source: Pieces, places: int) -> tuple[list[Pieces], float]:
        """A plain decoder copies the hardest sentences, so each branch starts by leaving it.

        With them come the nats by which copying all these places is behind the best start.
        """
        departures, so_far = [], 0.0
        for place, own in enumerate(source[:places]):
            scores = tree.log_p[source[:place]] + self._bias(source, source[:place])
            staying = scores[own].item() - _COPYING
            scores[[own, self._end]] = -torch.inf
            best = scores.topk(_BRANCHES_AT_A_PLACE)
            for score, piece in zip(best.values.tolist(), best.indices.tolist(), strict=True):
                departures.append((so_far + score, (*source[:place], piece)))
            so_far += min(staying, 0.0)
        departures.sort(reverse=True)
        least = departures[0][0] - _HOPELESS
        starts = [start for score, start in departures[:_BRANCHES] if score > least]
        return starts, departures[0][0] - so_far

    def _bias(self, source: Pieces, written: Pieces) -> Tensor:
        """Only letters may be written, and what the source has."""
        pulls = self._pulls[int(is_negated(keys_of(self._model.decode(written))))]
        bias = (pulls - self._costs).masked_fill(
            ~(self._inner if written else self._opening), -torch.inf
        )
        unused = [piece for piece in source if source.count(piece) > written.count(piece)]
        bias[unused] = _COPYING + pulls[unused].clamp(max=0)
        return bias


def _shared(first: Pieces, second: Pieces) -> int:
    """How many pieces they begin with alike."""
    return [*(one == other for one, other in zip(first, second, strict=False)), False].index(False)


def _answer(keys: Keys) -> str:
    prose = "".join(map(spaced, keys)).lstrip()
    return f" {prose[:1].upper()}{prose[1:]}\n"
