"""The parts of matte-edit's search, each against a known answer."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from text_pipeline._data.tiny import _WORDS
from text_pipeline._models.matte_edit.critic import Critic
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.ngrams import Lexicon
from text_pipeline._models.matte_edit.proposals import Proposer, Question
from text_pipeline._models.matte_edit.reader import Reader
from text_pipeline._models.matte_edit.search_weights import SearchWeights
from text_pipeline._models.matte_edit.usage import Usage
from theory_checks import InputError

POLARITY = {"awful": -1.0, "bland": -0.5, "tasty": 0.5, "great": 1.0}
CORPUS = [
    *[f"the soup was {word} .".split() for word in POLARITY for _ in range(50)],
    *[f"it was not {word} .".split() for word in POLARITY for _ in range(5)],
    *[["we", "had", "an", "apple", "and", "a", "pear", "."]] * 20,
]
LEXICON = Lexicon.of(CORPUS)
USAGE = Usage.of(LEXICON, LEXICON.number(CORPUS))
SOURCE = ("the", "soup", "was", "bland", ".")


def make_critic(strength=1.0, **changes):
    """Its reader knows `POLARITY`, and only "bland" and "tasty" are alike in meaning."""
    own = np.array([POLARITY.get(word, 0.0) for word in LEXICON.words])
    reader = Reader(np.zeros(1), np.arange(2 * len(own)), np.concatenate([own, -own, [0]]))
    meanings = torch.eye(len(LEXICON))
    meanings[LEXICON.numbers["tasty"]] = meanings[LEXICON.numbers["bland"]]
    network = SimpleNamespace(decoder=SimpleNamespace(words=LEXICON.words, meanings=meanings))
    model = SimpleNamespace(lexicon=LEXICON, usage=USAGE, network=network)
    return Critic(model, SimpleNamespace(reader=reader), SearchWeights(**changes), strength)


def test_usage_tells_nouns_from_adjectives():
    soup, bland = LEXICON.numbers["soup"], LEXICON.numbers["bland"]
    assert (USAGE.naming[soup], USAGE.grading[soup]) == (200 / 201, 0)
    assert (USAGE.naming[bland], USAGE.grading[bland]) == (0, 50 / 56)


def test_common_words_that_never_meet_are_odd_and_unknown_words_are_not():
    texts = ["the soup was great .", "the was soup great .", "the zebra was great ."]
    usual, jumbled, unknown = USAGE.oddness(LEXICON.number(text.split() for text in texts))
    assert usual == unknown == 0 and jumbled > 5


def test_the_critic_finds_the_word_against_the_style_and_minds_a_negator():
    critic = make_critic()
    assert critic.against(SOURCE).argmax() == SOURCE.index("bland")
    texts = ["it was awful .", "it was bland .", "it was not great .", "it was not awful ."]
    awful, bland, not_great, not_awful = critic.leftover(LEXICON.number(map(str.split, texts)))
    assert awful == not_great > bland > not_awful == 0


def test_a_fill_gains_by_its_likelihood_and_its_likeness():
    critic, weights = make_critic(), SearchWeights()
    likely, unlikely = (critic.fill(SOURCE, (3, 4), ("tasty",), log_p) for log_p in (-1, -3))
    unlike = critic.fill(SOURCE, (3, 4), ("great",), -1)
    assert likely.merit - unlikely.merit == pytest.approx(2 * weights.fit)
    assert likely.merit - unlike.merit == pytest.approx(0.6 * weights.likeness)


def test_removing_the_subject_costs_more_than_removing_the_opinion():
    critic, weights = make_critic(), SearchWeights()
    subject, opinion = (critic.fill(SOURCE, span, (), 0).merit for span in ((1, 2), (3, 4)))
    assert opinion - subject == pytest.approx(weights.naming + weights.idle)


@pytest.mark.parametrize(
    ("text", "span", "phrase"),
    [
        ("the soup was bland .", (3, 4), "bland"),
        ("great soup was bland .", (3, 4), "great"),
        ("we had an apple .", (3, 4), "pear"),
        ("bland .", (0, 1), ""),
    ],
    ids=["no change", "a repeat", "an before a consonant", "no word left"],
)
def test_a_phrase_that_cannot_stand_gives_no_fill(text, span, phrase):
    assert make_critic().fill(text.split(), span, tuple(phrase.split()), 0) is None


def test_strength_decides_whether_an_edit_is_worth_its_cost():
    source = Draft.of(SOURCE)
    drafts = [source, source.edited([Fill((3, 4), ("tasty",), merit=-5)])]
    assert make_critic(strength=0).worth(drafts).tolist() == [0, -5]
    assert make_critic(strength=1).worth(drafts).argmax() == 1


def proposed(run, style, **changes):
    """The decoder's z, and the log-odds of a positive word against a negative one."""
    model, latents = run.model, []
    weights = SearchWeights(tilt=0, given=0, **changes)
    question = Question(SOURCE, ((3, 4),), model.backbone.read([SOURCE]).means[0], 1)

    def record(decoder, arguments, logits):
        latents.append((arguments[0][0], logits[0]))

    with model.network.decoder.register_forward_hook(record):
        next(Proposer(model, run.fitted_style(style, "food"), weights).propose([question]))
    ((z, logits),) = latents
    negative, positive = (
        logits[[model.phrases.index((word,)) for word in words.split("|")]].logsumexp(dim=0)
        for words in _WORDS["food"][1:]
    )
    return z, float(positive - negative)


def test_the_intervention_keeps_content_and_moves_the_decoder_to_the_style(editor):
    content = slice(editor.settings.content_dim)
    own_z, own_odds = proposed(editor, "positive", intervene=False)
    moved_z, moved_odds = proposed(editor, "positive")
    assert torch.equal(moved_z[content], own_z[content])
    assert proposed(editor, "negative")[1] < moved_odds > own_odds + math.log(2)


def test_no_intervention_leaves_z_alone_and_no_push_does_not(editor):
    own_z, _ = proposed(editor, "positive", intervene=False)
    read = editor.model.backbone.read
    hidden, whole = read([(*SOURCE[:3], "", ".")]).means, read([SOURCE]).means
    assert torch.equal(own_z, editor.model.network.encoder.latents(hidden, whole)[0])
    assert not torch.allclose(proposed(editor, "positive", push=0)[0], own_z, atol=0.1)


def test_other_search_weights_leave_the_run_as_it_was(editor):
    changed = editor.with_search(intervene=False)
    assert editor.search_weights.intervene and not changed.search_weights.intervene
    assert changed.identity != editor.identity
    for changes, cause in (({"shove": 1}, "no search weight"), ({"push": math.nan}, "finite")):
        with pytest.raises(InputError, match=cause):
            editor.with_search(**changes)
