"""The searches fast and careful, their confidence, and the script that tunes them."""

import json
import math
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import logit

from text_pipeline import EditSettings, Run
from text_pipeline._data.corpus import find_domains, tuning_sentences
from text_pipeline._data.tiny import _WORDS
from text_pipeline._data.words import keys_of
from text_pipeline._models.matte_edit.drafts import Draft, Fill
from text_pipeline._models.matte_edit.fills import Proposer, plans_of
from text_pipeline._models.matte_edit.grammar import can_stand, negations, with_article
from text_pipeline._models.matte_edit.ngrams import Lexicon, Usage, is_negated, replaced
from text_pipeline._models.matte_edit.ranker import Ranker
from text_pipeline._models.matte_edit.reader import Company, Reader, WordTraits, spread_to_conjuncts
from text_pipeline._models.matte_edit.search import leaders
from text_pipeline._models.matte_edit.settings import Switches
from text_pipeline._models.matte_edit.signs import WORD_SIGNS, Inspector
from theory_checks import InputError

NEGATIVE, POSITIVE = (set(words.split("|")) for words in _WORDS["food"][1:])
LINES = ["The soup was stale and bland.", "We came on a tuesday.", "The soup was great and tasty."]
SOURCE = ("the", "soup", "was", "bland", ".")


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ("we didn't like it .", "we liked it ."),
        ("we didn't eat it .", "we ate it ."),
        ("it does not work .", "it works ."),
        ("i won't be back .", "i will be back ."),
        ("i will definitely be back .", "i won't be back ."),
        ("we liked it .", "we didn't like it ."),
        ("it's worth it .", "it's not worth it ."),
        ("we got a table .", "we didn't get a table ."),
        ("my favorite spot .", "my least favorite spot ."),
        ("it is practical .", "it is impractical ."),
        ("no one helped .", "everyone helped ."),
        ("it isn't good at all .", "it isn't good ."),
    ],
)
def test_grammar_turns_a_negation_and_keeps_the_tense(source, wanted):
    keys, known = source.split(), {"impractical"}
    found = [replaced(keys, [span], [phrase]) for span, phrase in negations(keys, known)]
    assert wanted.split() in found
    assert not any(" ".join(one).count("n't") > 1 for one in found)


def test_an_article_follows_its_word():
    keys = ["an", "amazing", "job"]
    assert with_article(keys, (1, 2), ("poor",)) == ((0, 2), ("a", "poor"))
    assert with_article(keys, (1, 2), ()) == ((0, 2), ("a",))
    assert with_article(keys, (1, 2), ("awful",)) == ((1, 2), ("awful",))


@pytest.mark.parametrize(
    ("before", "phrase", "after"),
    [
        ("we had an", "pear", "."),
        ("", "", "."),
        ("", "", ", we left"),
        ("it", "s", "good"),
        ("it was hot ,", "", ", too"),
    ],
    ids=["an before a consonant", "no word left", "a mark first", "a stray letter", "two commas"],
)
def test_some_phrases_cannot_stand(before, phrase, after):
    assert not can_stand(before.split(), tuple(phrase.split()), after.split())
    assert can_stand(before.split(), ("awful",), after.split())


def test_no_fill_is_idle_repeats_a_rare_word_or_touches_a_name(editor, monkeypatch):
    monkeypatch.setattr(WordTraits, "is_rare", lambda _, word: word == "tasty")
    search, keys = editor.search("positive", "food", 1.0), keys_of("tasty soup was stale and bland")
    (found,) = search.candidates(search.begin([keys], [[key != "stale" for key in keys]]))
    drafts = [one.draft.keys for one in found]
    assert drafts and tuple(keys) not in drafts
    assert all("stale" in draft and draft.count("tasty") <= 1 for draft in drafts)


def test_nouns_are_told_from_adjectives_and_a_negator_turns_a_pull():
    polarity = {"awful": -1.0, "bland": -0.5, "tasty": 0.5, "great": 1.0}
    corpus = [f"the soup was {word} .".split() for word in polarity] * 50
    corpus += [f"it was not {word} .".split() for word in polarity] * 5
    lexicon = Lexicon.of(corpus)
    usage = Usage.of(lexicon, lexicon.number(corpus))
    soup, bland = lexicon.numbers["soup"], lexicon.numbers["bland"]
    assert (usage.naming[soup], usage.grading[soup]) == (200 / 201, 0)
    assert (usage.naming[bland], usage.grading[bland]) == (0, 50 / 56)
    own = np.array([polarity.get(word, 0.0) for word in lexicon.words])
    reader = Reader(np.zeros(1), np.arange(2 * len(own)), np.concatenate([own, -own, [0]]))
    traits = WordTraits(lexicon, usage, reader)
    awful, bland, not_great, not_awful = (
        traits.leftovers(lexicon.number([f"it was {words} .".split()])).sum()
        for words in ("awful", "bland", "not great", "not awful")
    )
    assert awful == not_great > bland > not_awful == 0
    assert traits.content[soup] > traits.content[lexicon.numbers["bland"]] == 0


def test_the_first_plan_hides_each_item_of_a_list_and_spares_a_weaker_neighbour():
    keys = keys_of("excellent chinese food and friendly staff .")
    pulls = np.array([-0.8, -0.2, 0, -0.2, -0.6, 0, 0])
    plans = plans_of(keys, pulls, np.zeros(7), [True] * 6 + [False])
    assert plans[0] == ((0, 1), (4, 5))
    assert plans_of(keys, pulls, np.zeros(7), [False] * 7) == [((6, 6),)]


def test_words_learn_from_their_company():
    texts = ["it was great and spotless .", "it was awful and dreary .", "it was spotless ."]
    corpus = [text.split() for text in [*texts, "it was dreary .", "we ate the soup ."] * 30]
    lexicon = Lexicon.of(corpus)
    usage, number = Usage.of(lexicon, lexicon.number(corpus)), lexicon.numbers
    weights = np.zeros(2 * len(lexicon) + 1)
    weights[[number["great"], number["awful"]]] = 1, -1
    reader = spread_to_conjuncts(
        Reader(weights, np.arange(len(weights) - 1), weights), lexicon, usage
    )
    own, negated = reader.of_words(lexicon)
    assert own[number["spotless"]] > 0.5 > own[number["soup"]] == 0 > -0.5 > own[number["dreary"]]
    assert negated[number["spotless"]] < 0 < negated[number["dreary"]]
    company = Company(usage)
    alike = company.before @ company.before[number["great"]]
    assert alike[number["awful"]] == pytest.approx(1) and alike[number["soup"]] == 0
    usual, jumbled = (usage.gains(lexicon.number([t.split()])) for t in ("it was", "was it"))
    assert usual[1] > 1 and jumbled[1] < -1


def test_both_ways_to_find_a_negation_agree():
    keys = keys_of("it was not very good but we never go there at all now , ever")
    lexicon = Lexicon.of([keys] * 2)
    by_array = lexicon.features(lexicon.number([keys]))[:-1, 0] >= len(lexicon)
    for at, key in enumerate(keys):
        assert is_negated(keys[:at]) == by_array[at] or key in ("but", ",")


def test_signs_show_a_half_flip_and_a_stranded_word(editor):
    inspector = Inspector(editor.model, editor.fitted_style("positive", "food"))

    def signs(text, *fills):
        source = Draft.of(text.split())
        draft = source.edited([Fill((at, at + 1), phrase, 0.0) for at, phrase in fills])
        return inspector.of_drafts([draft], [source], [0])

    text = "the soup was stale and bland ."
    half, whole = signs(text, (3, ("fresh",))), signs(text, (3, ("fresh",)), (5, ("tasty",)))
    assert half.leftover > whole.leftover == 0 and half.half_flips > whole.half_flips == 0
    two = "the soup was stale , but the bread was awful ."
    one, both = signs(two, (3, ("fresh",))), signs(two, (3, ("fresh",)), (9, ("great",)))
    assert (one.idle_clauses, both.idle_clauses) == (1, 0) and one.kept_pull > both.kept_pull
    assert signs("it was not fresh at all", (2, ())).stranded == 1
    assert signs("it was not fresh all day", (2, ())).stranded == 0


def test_every_item_is_flipped_whatever_lines_come_with_it(editor):
    rewrites = editor.explain(LINES, to="positive", domain="food")
    words = set(keys_of(rewrites[0].output))
    assert words & POSITIVE and not words & NEGATIVE and "soup" in words
    assert editor.explain(LINES[:1], to="positive", domain="food") == rewrites[:1]
    assert editor.identity != editor.with_preset("fast").identity


def test_a_doubtful_line_comes_back_as_it_was_and_says_so(command, editor, tmp_path):
    sure, doubtful, settled = editor.explain(LINES, to="positive", strength=20, min_confidence=0)
    assert 1 > sure.confidence > doubtful.confidence > 0 and settled.confidence is None
    least = round((sure.confidence + doubtful.confidence) / 2, 3)
    kept, left, _ = editor.explain(LINES, to="positive", strength=20, min_confidence=least)
    assert kept == sure and left == (LINES[1], [], f"the confidence is below {least}")
    assert left.confidence == doubtful.confidence
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    words = ("text_pipeline", "transfer", editor.folder, tmp_path / "in.txt", "--to", "positive")
    words += ("--strength", 20, "--min-confidence", least)
    plain, explained = command(*words), command(*words, "--explain")
    assert plain.out.splitlines() == explained.out.splitlines() == [sure.output, *LINES[1:]]
    assert "line(s) 2: unchanged, as the confidence is below" in plain.err
    assert f"(confidence {sure.confidence:.2f}" in explained.err


@pytest.mark.parametrize("search", ["careful", "fast"])
def test_by_default_only_an_edit_that_is_likelier_apt_than_not_is_made(
    command, editor, tmp_path, search
):
    run, request = editor.with_preset(search), {"to": "positive", "strength": 20}
    sure, doubtful, _ = run.explain(LINES, **request, min_confidence=0)
    assert sure.confidence > 0.5 > doubtful.confidence and sure.edits and doubtful.edits
    wanted = [sure.output, *LINES[1:]]
    assert run.transfer(LINES, **request) == wanted
    assert [one.output for one in run.explain(LINES, **request)] == wanted
    (tmp_path / "in.txt").write_text("\n".join(LINES))
    words = ("text_pipeline", "transfer", editor.folder, tmp_path / "in.txt", "--to", "positive")
    words += ("--strength", 20, "--search", search)
    assert command(*words).out.splitlines() == wanted
    assert command(*words, "--min-confidence", 0).out.splitlines()[1] == doubtful.output


def test_half_a_list_is_doubted_and_the_search_goes_on_to_the_whole(editor):
    search, keys = editor.search("positive", "food", 1.0), keys_of(LINES[0])
    (found,) = search.candidates(search.begin([keys], [[key.isalpha() for key in keys]]))
    halves = [one for one in found if len(NEGATIVE.intersection(one.draft.keys)) == 1]
    best = max(found, key=lambda one: one.logit)
    assert max(one.logit for one in halves) < 0 < best.logit
    assert len(best.fills) == 2 and "and" in best.draft.keys


def test_a_weak_adjective_is_hidden_with_the_rest_of_its_list():
    keys = keys_of("soggy , greasy fries in a small box")
    pulls = np.array([-0.8, 0, 0.01, 0, 0, 0, 0.01, 0])
    assert plans_of(keys, pulls, np.zeros(8), [True] * 8)[0] == ((0, 1), (2, 3))


def proposed(run, style, **switches):
    """The decoder's z, and the log-odds of a positive word against a negative one."""
    model, latents = run.model, []
    proposer = Proposer(model, run.fitted_style(style, "food"), 1, Switches(**switches))
    with model.network.decoder.register_forward_hook(lambda _, given, __: latents.append(given[0])):
        (((log_p,), _),) = proposer.log_probabilities([(SOURCE, ((3, 4),))])
    negative, positive = (
        log_p[[model.phrases.index((word,)) for word in words]].logsumexp(dim=0)
        for words in (NEGATIVE, POSITIVE)
    )
    return latents[0][0], float(positive - negative)


def test_the_intervention_keeps_content_and_moves_the_decoder_to_the_style(editor):
    content = slice(editor.settings.content_dim)
    own_z, own_odds = proposed(editor, "positive", intervene=False)
    moved_z, moved_odds = proposed(editor, "positive")
    assert torch.equal(moved_z[content], own_z[content])
    assert proposed(editor, "negative")[1] < moved_odds > own_odds + math.log(2)


def test_no_intervention_leaves_z_alone_and_no_push_does_not(editor):
    own_z, _ = proposed(editor, "positive", intervene=False)
    hidden = editor.model.backbone.read([(*SOURCE[:3], "", ".")]).means
    assert torch.equal(own_z, editor.model.network.encoder.latents(hidden, hidden)[0])
    assert not torch.allclose(proposed(editor, "positive", push=0)[0], own_z, atol=0.1)


@pytest.mark.parametrize("switch", [{"intervene": False}, {"push": 0}, {"flaws": 0}])
def test_each_switch_of_the_ablation_reaches_careful(editor, switch):
    def confidence(run):
        return run.explain(LINES[:1], to="positive", domain="food", min_confidence=0)[0].confidence

    switched = editor.with_search(**switch)
    assert switched.preset == "careful" and editor.switches == Switches()
    assert abs(logit(confidence(switched)) - logit(confidence(editor))) > 1e-3
    assert switched.identity != editor.identity


def test_a_line_is_as_sure_as_all_its_sentences_together(editor):
    parts = ["The soup was stale.", "The bread is awful."]
    first, second, both = editor.explain([*parts, " ".join(parts)], to="positive", domain="food")
    assert both.confidence == pytest.approx(first.confidence * second.confidence, rel=1e-3)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--min-confidence 50", "from 0 to 1"),
        ("--min-confidence nan", "from 0 to 1"),
        ("--search classic", "careful"),
    ],
)
def test_bad_choices_are_refused(command, editor, flags, cause):
    words = ("text_pipeline", "transfer", editor.folder, "--to", "positive")
    command(*words, *flags.split()).refused(cause)


def test_a_run_that_was_stored_with_the_search_classic_takes_careful(editor, tmp_path):
    folder = shutil.copytree(editor.folder, tmp_path / "run")
    stored = json.loads((folder / "model.json").read_text())
    stored |= {"format": 1, "search preset": "classic", "search": {"push": 0, "oddness": 1.3}}
    (folder / "model.json").write_text(json.dumps(stored))
    old = Run(folder)
    assert old.identity == editor.identity
    assert old.transfer(LINES, to="positive") == editor.transfer(LINES, to="positive")


def test_quick_shares_its_sample_among_the_domains(command, corpus, small_edit, tmp_path):
    words = ("text_pipeline", "train", "--data", corpus, "--out", tmp_path, "--preset", "quick")
    small = ("--backbone", small_edit.backbone, "--total-sample", 90, "--spoilt", 20, "--steps", 2)
    assert command(*words, *small).status == 0
    run = Run(tmp_path)
    assert run.settings.views == 1 and np.bincount(run._pool.u).tolist() == [30, 30, 30]
    with pytest.raises(InputError, match="only preset"):
        EditSettings.preset("tiny")


def test_tuning_learns_what_the_labels_reward(benchmark, editor, corpus, tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "tune_search.py"))
    texts = [r.text for r in tuning_sentences(find_domains(corpus)["food"]) if not r.sentiment()]
    search, lines = editor.search("positive", "food", 1.0), ["source\topposed\tclean\tother"]
    attempts = script["begun"](search, [*texts[:12], LINES[1]])
    *drafts, undue = (leaders(found, 30) for found in search.candidates(attempts))
    for attempt, own in zip(attempts, drafts, strict=False):
        sides = [
            [script["name_of"](one.fills) for one in own if (len(one.fills) == 1) == clean]
            for clean in (True, False)
        ]
        lines.append("\t".join([script["digest"](attempt.source.keys), "1", *map(" ".join, sides)]))
    (tmp_path / "labels.tsv").write_text("\n".join(lines))
    (tmp_path / "everyday.tsv").write_text(f"label\ttext\nneutral\t{LINES[1]}\n")
    flags = ("--labels", tmp_path / "labels.tsv", "--everyday", tmp_path / "everyday.tsv")
    benchmark("tune_search.py", editor.folder, corpus, *flags, "--write", tmp_path / "w.json")
    stored = json.loads((tmp_path / "w.json").read_text())
    ranker = Ranker.of(stored["fast"], WORD_SIGNS)
    passed = [[ranker.logits(one.signs) > 0 for one in own] for own in (drafts[0], undue)]
    assert passed[0] == [len(one.fills) == 1 for one in drafts[0]] and any(passed[0])
    assert not any(passed[1]) and "flaws" in stored["careful"]
