"""Which claim is put to which cases."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from random import Random
from typing import Any

from theory_checks import _cases
from theory_checks._assumptions import check_partial_overlap
from theory_checks._certificates import check_condition_a, check_condition_b
from theory_checks._counterexamples import COUNTEREXAMPLES
from theory_checks._support import Support
from theory_checks._types import Ints
from theory_checks.verify import _smooth_claims as smooth
from theory_checks.verify import _support_claims as exact


@dataclass(frozen=True)
class Claim:
    """A claim with `true=False` drops an assumption, and the cases must refute it."""

    statement: str
    holds: Callable[[Any], bool]
    premise: Callable[[Any], object] = lambda case: True
    true: bool = True


@dataclass(frozen=True)
class Suite:
    title: str
    cases: Iterable[Any]
    claims: list[Claim]


_PREDICTOR = [
    Claim("predictor = oracle, Eq. 3 then Eq. 4", exact.predictor_matches_oracle),
    Claim("predictor = oracle, Eq. 3 alone", exact.predictor_matches_oracle_on_eq_3),
    Claim("Theorem 1", exact.eq_3_identifies_content, exact.meets_1_iii),
    Claim("Theorem 1 without 1-iii", exact.eq_3_identifies_content, true=False),
    Claim("Theorem 2", exact.both_blocks_identified, exact.meets_both_assumptions),
    Claim("Theorem 2 without 2", exact.both_blocks_identified, exact.meets_1_iii, true=False),
    Claim("Eq. 3 identifies content iff 1-iii holds", exact.assumption_1_iii_is_exact),
    Claim("style is identified iff content is and 2 holds", exact.assumption_2_is_exact),
    Claim("a rival exists iff a block is not identified", exact.rival_exists_iff_not_identified),
]
_READINGS = [
    Claim("Theorem 2", exact.both_blocks_identified),
    Claim("components are identified iff not nested", exact.components_identified_iff_not_nested),
    Claim(
        "Eq. 4 as the least pair leaks style if d_c ≥ 2",
        exact.least_pair_reading_leaks_style,
        lambda support: support.content_dim >= 2,
    ),
    Claim("Eq. 4 on every pair at once identifies", exact.every_pair_reading_identifies),
    Claim("Eq. 3 + λ·Eq. 4 identifies if λ·overlap < margin", exact.safe_weight_identifies),
    Claim("Eq. 3 + Eq. 4 identifies", exact.plain_sum_identifies, true=False),
]
_STEPS = [
    Claim("Eq. 11", lambda case: exact.eq_11_holds(*case)),
    Claim("Eq. 11 without span", lambda c: exact.eq_11_holds(c[0], c[1], False), true=False),
    Claim("Eq. 13", lambda case: exact.eq_13_holds(case[1])),
    Claim("Eq. 15", lambda case: exact.eq_15_holds(*case), lambda case: exact.meets_1_iii(case[0])),
    Claim("Eq. 15 without 1-iii", lambda case: exact.eq_15_holds(*case), true=False),
]
_CANCELLATION = [
    Claim("a vector on A cancels at most |A| − 1 rows", smooth.lemma_holds),
    Claim("δ is the least size that cancellation leaves", smooth.delta_is_the_minimum),
    Claim(
        "Theorem A with 1-iii in place of (A)",
        smooth.content_survives_cancellation,
        exact.meets_1_iii,
        true=False,
    ),
]
_THEOREM_A = [
    Claim("Theorem A", smooth.content_survives_cancellation, check_condition_a),
    Claim(
        "Theorem B with 2 in place of (B)",
        smooth.style_survives_cancellation,
        check_partial_overlap,
        true=False,
    ),
]
_THEOREM_B = [Claim("Theorem B", smooth.style_survives_cancellation, check_condition_b)]
_MARGIN = [Claim("content is identified", smooth.content_survives_cancellation)]


def suites(quick: bool, seed: int) -> list[Suite]:
    sizes = ((2, 6), (3, 4)) if quick else ((2, 10), (3, 9), (4, 5))
    count = 150 if quick else 2000

    def drawn(build: Callable[[Support, Random], Any], latents: int, extra: int) -> Iterator[Any]:
        random = Random(seed)
        return (build(_cases.any_support(random, latents, extra), random) for _ in range(count))

    largest = 4 if quick else 5
    return [
        Suite(
            "Every support with (d_z, most rows) in " + ", ".join(map(str, sizes)),
            chain.from_iterable(_cases.every_support(*size) for size in sizes),
            _PREDICTOR,
        ),
        Suite("Random supports, d_z ≤ 4", drawn(lambda support, _: support, 4, 12), _PREDICTOR[:2]),
        Suite("Random supports that meet 1-iii and 2", drawn(_both_assumptions, 4, 5), _READINGS),
        Suite("Random supports and invertible T, d_z ≤ 8", drawn(_with_transform, 8, 8), _STEPS),
        Suite(
            f"Generic Jacobians, d_z ≤ {largest}, against every cancellation",
            drawn(_perhaps_sparser, largest, 5),
            _CANCELLATION,
        ),
        Suite("... that just meet (A)", drawn(_cases.with_condition_a, largest, 3), _THEOREM_A),
        Suite(
            "... that just meet (A) and (B)",
            drawn(_cases.with_conditions_a_and_b, largest, 2),
            _THEOREM_B,
        ),
        Suite("... with a margin above d_z − 1 + (d_s − 1)²", drawn(_wide_margin, 4, 2), _MARGIN),
        *(
            Suite(name, example.facts(), [Claim(example.shows, lambda fact: fact.holds)])
            for name, example in COUNTEREXAMPLES.items()
        ),
    ]


def _both_assumptions(support: Support, random: Random) -> Support:
    return _cases.with_margin(_cases.with_partial_overlap(support, random), random)


def _perhaps_sparser(support: Support, random: Random) -> Support:
    return _cases.with_margin(support, random) if random.random() < 0.5 else support


def _with_transform(support: Support, random: Random) -> tuple[Support, Ints]:
    return _perhaps_sparser(support, random), _cases.invertible_matrix(random, support.latent_dim)


def _wide_margin(support: Support, random: Random) -> Support:
    return _cases.with_margin(support, random, smooth.sufficient_margin(support))
