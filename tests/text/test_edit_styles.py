"""Styles beyond sentiment: their kinds, tense, rudeness, and what lowers a confidence."""

import shutil

import pytest
import torch
from scipy.special import expit

from text_pipeline import Run
from text_pipeline._data.words import keys_of
from text_pipeline._models.matte_edit.civil import plain_fills
from text_pipeline._models.matte_edit.doubts import doubt_of
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.kinds import SENTIMENT, kind_of
from text_pipeline._models.matte_edit.search import rewrite_lines
from text_pipeline._models.matte_edit.tense import Inflector

THINGS = ["soup", "bread", "coffee", "salad", "pizza", "dessert", "curry", "breakfast"]


def framed(frame):
    return [frame.format(thing) for thing in THINGS]


def in_tense(editor, tense, line):
    return rewrite_lines(Inflector(editor.model.backbone, tense, 1.0), [line])[0]


@pytest.mark.parametrize(
    ("tense", "source", "wanted"),
    [
        ("past", "He has two dogs.", "He had two dogs."),
        ("past", "They don't want to leave.", "They didn't want to leave."),
        ("past", "I'm late, and she knows.", "I was late, and she knew."),
        ("past", "We will never go there.", "We never went there."),
        ("past", "Does he swim?", "Did he swim?"),
        ("past", "She has eaten with Will.", "She had eaten with Will."),
        ("past", "He is out, so please call.", "He was out, so please call."),
        ("past", "Go and ask them what he has.", "Go and ask them what he had."),
        ("past", "She has to let me know.", "She had to let me know."),
        ("past", "If she likes it, call me.", "If she liked it, call me."),
        ("present", "She went home, and they were glad.", "She goes home, and they are glad."),
        ("present", "I was not invited.", "I am not invited."),
        ("present", "He won't sing.", "He doesn't sing."),
        ("future", "We didn't pay.", "We will not pay."),
        ("future", "She wrote to them.", "She will write to them."),
        ("future", "It's cold.", "It will be cold."),
    ],
)
def test_the_verb_that_is_there_is_inflected(editor, tense, source, wanted):
    assert in_tense(editor, tense, source).output == wanted


def test_a_question_that_needs_another_order_is_doubted_and_a_past_is_left(editor):
    assert in_tense(editor, "future", "Is he ready?").confidence < 0.5
    left = in_tense(editor, "past", "He was ready.")
    assert not left.edits and "already" in left.note


def test_the_backbone_decides_which_of_two_neighbours_is_the_verb(editor):
    inflector = Inflector(editor.model.backbone, "past", 1.0)
    # Each guess is of one class: singular, plural, a finite verb, or something else.
    inflector._classes = torch.eye(4)
    guesses = iter(torch.tensor([[[0, 0, 0.4, 0.6], [0, 0, 0.99, 0.01]]]).log())
    inflector._guess = lambda _: next(guesses)
    assert rewrite_lines(inflector, ["Hotel prices start here."])[0].output == (
        "Hotel prices started here."
    )


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("where the hell is my damn coat ?", "where is my coat ?"),
        ("he doesn't give a damn about it", "he doesn't care about it"),
        ("we screwed it up", "we messed it up"),
        ("a classic shellfish dish", "a classic shellfish dish"),
    ],
)
def test_rude_words_are_dropped_or_put_plainly(source, wanted):
    keys = keys_of(source)
    assert " ".join(Draft.of(keys).edited(list(plain_fills(keys))).keys) == wanted


@pytest.mark.parametrize(
    ("inside", "outside", "rules", "finding"),
    [
        ("we ate the {} .", "she likes the {} .", "past", "inflected"),
        ("he will bring the {} .", "he brought the {} .", "future", "inflected"),
        ("the {} is here .", "the damn {} is here .", "civil", "rude"),
        ("the {} is huge .", "the {} is tiny .", None, "such as tiny for words such as huge"),
        ("the {} was eaten by us .", "the {} was eaten by them .", None, "cannot do this style"),
    ],
)
def test_exemplars_alone_show_a_styles_kind(inside, outside, rules, finding):
    kind = kind_of(*(list(map(keys_of, framed(side))) for side in (inside, outside)), {})
    assert kind.rules == rules and finding in kind.finding


def test_a_sentiment_is_known_by_its_words_under_any_name():
    sides = [list(map(keys_of, framed("the {} is here .")))] * 2
    assert kind_of(*sides, {"great": 0.6, "awful": -0.6, "not": -0.2}) == SENTIMENT
    assert kind_of(*sides, {"great": 0.1, "awful": -0.1, "not": -0.2}) != SENTIMENT


def confidence(source, at, phrase, marks=None):
    """Of one word's change, if the ranker gives it 0.95."""
    return expit(3 - doubt_of(source.split(), [Fill((at, at + 1), tuple(phrase.split()))], marks))


@pytest.mark.parametrize(
    ("source", "at", "phrase"),
    [
        ("he has two dogs", 1, "was"),
        ("she thanked us", 2, "them"),
        ("they were rude and helpful", 2, "helpful"),
    ],
)
def test_another_verb_another_person_and_a_word_said_twice_are_doubted(source, at, phrase):
    assert confidence(source, at, phrase) < 0.5 < confidence("they were rude", 2, "helpful")


def test_only_a_sentiment_may_add_a_negation_and_other_styles_swap_only_their_marks():
    source, marks = "you need a tiny printer", ({"tiny", "need"}, {"huge"})
    assert confidence(source, 1, "don't need") > 0.9 < confidence(source, 3, "huge", marks)
    for at, phrase in (1, "don't need"), (3, ""), (3, "broken"), (4, "huge"):
        assert confidence(source, at, phrase, marks) < 0.05


def test_style_advises_and_a_style_that_cannot_be_done_changes_nothing(command, editor, tmp_path):
    folder = shutil.copytree(editor.folder, tmp_path / "run")

    def add(name, inside, outside):
        for side, frame in ("in", inside), ("out", outside):
            (tmp_path / side).write_text("\n".join(framed(frame)))
        words = ("style", folder, tmp_path / "in", "--name", name, "--opposite", tmp_path / "out")
        return command("text_pipeline", *words).err

    assert "cannot do this style" in add("odd", "the {} and we agree", "we agree and the {}")
    polite = add("polite", "could you kindly bring the {} ?", "you need to hurry with the {} .")
    assert "cannot do this style: in a trial it changed 0 of 8" in polite
    assert "warning" not in add("mild", "the {} is here .", "the damn {} is here .")
    run, lines = Run(folder), ["We agree that the soup is stale.", '"Where is my damn soup?"']
    assert run.transfer(lines, to="odd", strength=20) == lines
    softened = [lines[0], '"Where is my soup?"']
    assert run.transfer(lines, to="mild", min_confidence=0) == softened


def test_a_missing_extra_is_named(command, editor, monkeypatch):
    monkeypatch.setattr("text_pipeline._models.matte_edit.run.find_spec", lambda _: None)
    command("text_pipeline", "transfer", editor.folder, "--to", "positive").refused("text extra")
