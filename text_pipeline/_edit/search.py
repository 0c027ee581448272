"""From sentences to their best drafts: hide spans, fill them, keep the best, and go again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from torch import Tensor

from text_pipeline._edit.backbone import Keys
from text_pipeline._edit.critic import Critic
from text_pipeline._edit.drafts import Draft, Fill, Plan, plans_for
from text_pipeline._edit.knobs import Knobs
from text_pipeline._edit.model import EditModel, Style
from text_pipeline._edit.phrases import Phrase
from text_pipeline._edit.proposals import Proposer, Question

_PLANS_A_ROUND = (2, 4, 4)
_FILLS_A_SPAN = (8, 6, 4, 3)  # by the number of spans in the plan


@dataclass(eq=False)
class Attempt:
    """One sentence's search. `opinion` is the lower of the reader's two, about `best`."""

    source: Draft
    free: Sequence[bool]  # which of the source's words may go
    whole: Tensor
    u: int
    best: Draft
    worth: float
    opinion: float
    tried: set[tuple[Keys, Plan]] = field(default_factory=set)
    judged: set[Keys] = field(default_factory=set)


class Search:
    def __init__(self, model: EditModel, style: Style, knobs: Knobs, strength: float) -> None:
        self.critic = Critic(model, style, knobs, strength)
        self._model, self._knobs, self._proposer = model, knobs, Proposer(model, style, knobs)

    def begin(
        self, sentences: Sequence[Keys], free: Sequence[Sequence[bool]], u: int | None
    ) -> list[Attempt]:
        """Without a domain `u`, each sentence is taken to be of the nearest."""
        drafts = [Draft.of(keys) for keys in sentences]
        states, worths, opinions = self._judge(drafts)
        domains = self._model.nearest_domains(states).tolist() if u is None else [u] * len(drafts)
        columns = drafts, free, states, domains, drafts, worths, opinions
        return [Attempt(*fields) for fields in zip(*columns, strict=True)]

    def speaks_against(self, attempt: Attempt) -> bool:
        """Whether any word of the best draft is clearly against the style."""
        leftover = self.critic.leftover(self._model.lexicon.number([attempt.best.keys]))[0]
        return leftover >= self._knobs.polar / 2

    def is_settled(self, attempt: Attempt) -> bool:
        return attempt.opinion >= self._knobs.settled and not self.speaks_against(attempt)

    def improve(self, attempts: Sequence[Attempt]) -> None:
        for count in _PLANS_A_ROUND[: self._knobs.rounds]:
            attempts = [attempt for attempt in attempts if not self.is_settled(attempt)]
            asked = [(a, *job) for a in attempts for job in self._next_plans(a, count)]
            if not asked:
                return
            questions = [Question(draft.keys, plan, a.whole, a.u) for a, draft, plan in asked]
            proposals = self._proposer.propose(questions)
            found: dict[Attempt, list[Draft]] = {}
            for attempt, draft, plan in asked:
                drafts = self._drafts(draft, plan, [next(proposals) for _ in plan])
                found.setdefault(attempt, []).extend(drafts)
            finalists = [
                (a, one) for a, drafts in found.items() for one in self._finalists(a, drafts)
            ]
            if not finalists:
                continue
            _, worths, opinions = self._judge([draft for _, draft in finalists])
            for (attempt, draft), worth, opinion in zip(finalists, worths, opinions, strict=True):
                if worth > attempt.worth:
                    attempt.best, attempt.worth, attempt.opinion = draft, worth, opinion

    def _next_plans(self, attempt: Attempt, count: int) -> list[tuple[Draft, Plan]]:
        """One plan goes on from the best draft, and the rest start again from the source."""
        chosen: list[tuple[Draft, Plan]] = []
        for draft, most in ((attempt.best, 1), (attempt.source, count)):
            free = [origin is not None and attempt.free[origin] for origin in draft.origins]
            against = self.critic.against(draft.keys)
            for plan in plans_for(draft.keys, against, free, self._knobs.polar):
                if len(chosen) < most and (draft.keys, plan) not in attempt.tried:
                    attempt.tried.add((draft.keys, plan))
                    chosen.append((draft, plan))
        return chosen

    def _drafts(
        self, draft: Draft, plan: Plan, phrases: Sequence[dict[Phrase, float]]
    ) -> list[Draft]:
        """The best fills of each span in all their combinations. Any span may stay as it is."""
        choices: list[list[Fill | None]] = []
        for span, proposed in zip(plan, phrases, strict=True):
            made = (self.critic.fill(draft.keys, span, *proposal) for proposal in proposed.items())
            fills = [fill for fill in made if fill]
            # As if the other spans were already turned: alone, no fill might reach the style.
            others = [Fill(other, (), 0.0) for other in plan if other != span]
            worths = self.critic.worth([draft.edited(sorted([fill, *others])) for fill in fills])
            best = np.argsort(-worths, kind="stable")[: _FILLS_A_SPAN[len(plan) - 1]]
            choices.append([None, *(fills[index] for index in best)])
        return [draft.edited([f for f in fills if f]) for fills in product(*choices) if any(fills)]

    def _finalists(self, attempt: Attempt, drafts: Sequence[Draft]) -> list[Draft]:
        """Drafts that change the same places tend to share a flaw, so each lowers the next."""
        worths, shapes, ranked = self.critic.worth(drafts), Counter[object](), []
        for index in np.argsort(-worths, kind="stable")[:40]:
            draft = drafts[index]
            shape = draft.origins
            if draft.keys not in attempt.judged and not draft.clashes():
                shapes[shape] += 1
                ranked.append((worths[index] - self._knobs.variety * shapes[shape], draft))
        finalists = list({d.keys: d for _, d in sorted(ranked, key=lambda r: -r[0])}.values())
        attempt.judged.update(draft.keys for draft in finalists[: self._knobs.finalists])
        return finalists[: self._knobs.finalists]

    def _judge(self, drafts: Sequence[Draft]) -> tuple[Tensor, list[float], list[float]]:
        sentences = [draft.keys for draft in drafts]
        states, _, words = self._model.backbone.read(sentences)
        flaws = self._model.proofreader.flaws(words)
        by_state = self.critic.reader.by_state(self._model.standardised(states))
        opinions = np.minimum(by_state, self.critic.by_words(sentences))
        return (
            states,
            (self.critic.worth(drafts, by_state) - self._knobs.flaws * flaws).tolist(),
            opinions.tolist(),
        )
