"""The interface of text scores, and the judges behind them."""

import copy
import json
import math
import shutil
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import transformers

from tests.pretend_cuda import pretend_cuda
from text_pipeline import Columns, Statistic, TextScore, check_text_score, evaluate
from text_pipeline._core.tensor_files import write_tensors
from text_pipeline._data.corpus import find_domains
from text_pipeline._data.outputs import Transfer, write_outputs
from text_pipeline._scoring import gpt2, pretrained
from text_pipeline._scoring.built_in import BUILT_IN, method_1_bleu
from text_pipeline._scoring.clean import _flipped
from text_pipeline._scoring.score import TextCase, meaning_of_labels
from text_pipeline._scoring.statistics import sentence_bleu
from text_pipeline._scoring.trained import CategoryJudge
from theory_checks._common.errors import InputError

CPU = torch.device("cpu")
ROWS = [
    Transfer("The soup was awful.", "The soup was GREAT.", 1),
    Transfer("the bread is fresh and tasty .", "the bread is stale .", 0),
]


@pytest.fixture
def score(corpus, offline, tmp_path):
    write_outputs(tmp_path / "outputs.tsv", ROWS)

    def run(judges=offline, **arguments):
        table = tmp_path / "outputs.tsv"
        return evaluate(table, data=corpus, domain="food", judges=judges, **arguments)

    return run


def own_score(call, **attributes):
    members = {"columns": {"mine": "Mine"}, "__call__": lambda _, case: call(case), **attributes}
    return type("Mine", (TextScore,), members)


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "p-clean"])
def test_every_built_in_score_keeps_the_contract(name, small_judges):
    check_text_score(name, small_judges)


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (own_score(lambda case: {"other": 1}), "with the keys"),
        (own_score(lambda case: {"mine": [1, 2]}), "each of 4 sentences"),
        (own_score(lambda case: {"mine": case.outputs}), "must be numbers"),
        (own_score(lambda case: {"mine": [math.nan] * len(case)}), "NaN"),
        (own_score(lambda case: {"mine": None}), "gives no number"),
        (own_score(lambda case: {"mine": [1 / len(o) for o in case.outputs]}), "an empty output"),
        (own_score(lambda case: {"mine": np.random.default_rng().random()}), "called again"),
        (own_score(lambda case: {"mine": case.targets.sort()}), "read-only"),
        (own_score(lambda case: {"bleu": 1}, columns={"bleu": "B"}), "both have the column"),
        (own_score(lambda case: {}, columns={"sentences": "N"}), "the results use it"),
        (own_score(lambda case: {}, columns=["mine"]), "needs `columns`"),
        (own_score(lambda case: {}, needs="references"), "give a tuple"),
        (dict, "not a subclass"),
    ],
)
def test_the_contract_names_what_is_broken(broken, cause):
    with pytest.raises(AssertionError, match=cause):
        check_text_score(broken)


class Lengths(TextScore):
    columns = {"words": "Words", "ratio": "Ratio", "capitals": "Capitals"}
    decimals = 2
    revision = 3

    def __call__(self, case):
        pairs = zip(case.outputs, case.sources, strict=True)
        words = np.array([[len(output.split()), len(source.split())] for output, source in pairs])
        return {
            "words": words[:, 0],
            "ratio": Statistic(words, lambda total: total[0] / total[1]),
            "capitals": sum(map(str.isupper, "".join(case.written_outputs))),
        }


def test_a_users_score_runs_from_the_command_line(command, own_module, corpus, offline, tmp_path):
    own_module("my_scores", Lengths)
    write_outputs(tmp_path / "o.tsv", ROWS)
    words = ("text_pipeline", "evaluate", tmp_path / "o.tsv", "--data", corpus, "--domain", "food")
    words += ("--no-pretrained", "--cache", offline.cache, "--scores")
    found = json.loads(command(*words, "my_scores:Lengths", "--json").out)
    assert (found["words"], found["ratio"], found["capitals"]) == (5, 10 / 12, 6)
    assert found["copy_input"]["ratio"] == 1 and found["signature"].endswith("Lengths:3")
    assert found["intervals"]["ratio"] == [5 / 7, 1] and "capitals" not in found["intervals"]
    assert "0.83 [0.71, 1.00]" in command(*words, "my_scores:Lengths").out
    command(*words, "my_scores:Absent").refused("has no text score 'Absent'")
    command(*words, "blue").refused("choose from accuracy")


@dataclass
class LongerThan(TextScore):
    words: int
    columns = {"long": "Long"}

    def __call__(self, case):
        return {"long": [100 * (len(output.split()) > self.words) for output in case.outputs]}

    def method(self, judges):
        return f"words-{self.words}"


def test_a_users_score_may_have_settings_of_its_own(score):
    four, five = (score(scores=[LongerThan(words), LongerThan(words)]) for words in (4, 5))
    assert (four["long"], five["long"]) == (100, 0) and four.signature != five.signature


@pytest.mark.slow
def test_every_score_is_the_same_on_a_pretend_gpu(score, small_judges):
    judges = replace(small_judges, clean=True, labels_mean="sentiment")
    expected = score(judges, device="cpu")
    with pretend_cuda() as gpu:
        found = score(judges, device="cuda")
    assert gpu.uploads and set(found["left_out"]) == {"bleu_human", "p_clean"}
    for key, estimate in expected.system.estimates.items():
        assert found[key] == pytest.approx(estimate.value, rel=1e-4)


def test_a_users_score_that_fails_costs_no_other(score, capsys):
    result = score(scores=own_score(lambda case: 1 / 0))
    assert result["mine"] is None and "ZeroDivisionError" in result["left_out"]["mine"]
    assert result["bleu"] == score()["bleu"] and "Mine is left out" in capsys.readouterr().err


def test_a_result_is_typed_and_is_the_released_dict(score):
    result = score(scores=["clean"])
    assert json.loads(json.dumps(result)) == result == copy.deepcopy(result)
    bleu = result.system.estimates["bleu"]
    assert (bleu.value, list(bleu.interval)) == (result["bleu"], result["intervals"]["bleu"])
    assert result["clean"] is None and "--no-pretrained" in result.system.left_out["clean"]
    assert "clean" not in score()


# From NLTK 3.10: 100 * sentence_bleu([source], output, smoothing_function=method1).
NLTK_BLEU = [
    ("the soup was awful .", "the soup was great .", 28.574404),
    ("the bread is fresh and tasty .", "the bread is stale .", 19.153996),
    ("a b c d e f", "a b c d e f", 100.0),
    ("a b c d e f", "a b", 4.279677),
    ("a b c", "a b c", 56.234133),
    ("a", "a", 17.782794),
    ("a b", "a a a a b c d", 6.985342),
    ("a b c d", "d c b a", 11.362194),
    ("a b c", "x y z", 0),
    ("a b c", "", 0),
]


def test_the_papers_code_smooths_bleu_as_nltk_does():
    sources, outputs, expected = zip(*NLTK_BLEU, strict=True)
    found = method_1_bleu(sentence_bleu(outputs, [[source] for source in sources]))
    assert found == pytest.approx(expected, abs=1e-6)


def test_the_g_of_the_papers_code_is_not_the_harmonic_g(score):
    result, bleu = score(), np.array([row[2] for row in NLTK_BLEU[:2]])
    assert result["g_paper_code"] == pytest.approx((200 * bleu / (100 + bleu)).mean(), abs=0.1)
    assert result["g_harmonic"] > result["g_paper_code"] + 5


@pytest.mark.slow
@pytest.mark.parametrize("role", ["sentiment_model", "language_model", "embedding_model"])
def test_the_signature_follows_a_models_files_and_not_its_path(score, small_judges, tmp_path, role):
    folder = shutil.copytree(getattr(small_judges, role), tmp_path / "model")
    judges = replace(small_judges, labels_mean="sentiment")
    moved, signature = replace(judges, **{role: str(folder)}), score(judges).signature
    assert score(moved).signature == signature
    weights = bytearray((folder / "model.safetensors").read_bytes())
    weights[-4] ^= 1
    (folder / "model.safetensors").write_bytes(weights)
    assert score(moved).signature != signature


def test_the_signature_follows_the_cnn_judges_weights(score, offline, tmp_path):
    signature, cache = score().signature, shutil.copytree(offline.cache, tmp_path / "cache")
    assert score(replace(offline, cache=str(cache))).signature == signature
    for path in cache.glob("*.safetensors"):
        weights = bytearray(path.read_bytes())
        weights[-4] ^= 1
        path.write_bytes(weights)
    assert score(replace(offline, cache=str(cache))).signature != signature


def test_a_cached_judge_that_is_damaged_or_newer_is_refused(score, offline, tmp_path):
    score()
    judges = replace(offline, cache=str(shutil.copytree(offline.cache, tmp_path / "cache")))
    for stamp, cause in (("1", "is damaged.*delete it"), ("99", "has format 99")):
        for path in judges.cache_folder.glob("*.safetensors"):
            write_tensors(path, {"other": torch.zeros(1)}, {"format": stamp})
        with pytest.raises(InputError, match=cause):
            score(judges)


def test_scores_that_assume_sentiment_are_left_out_on_other_styles(score, small_judges):
    judges = replace(small_judges, clean=True)
    doubted, stated = score(judges), score(replace(judges, labels_mean="sentiment"))
    assuming = {"accuracy_independent", "clean", "flipped", "subject_kept", "grammatical"}
    for key in assuming:
        assert doubted[key] is None and "--labels-mean sentiment" in doubted["left_out"][key]
        assert stated[key] is not None
    assert doubted["perplexity"] == stated["perplexity"] > 1
    assert "accuracy-independent" not in doubted.signature


def knows_sentiment(sentences):
    return np.array([float("good" in sentence) for sentence in sentences])


def calls_most_positive(sentences):
    return np.array([float("good" in s or s.endswith(("0", "1", "2", "3"))) for s in sentences])


@pytest.mark.parametrize(
    ("bad", "good", "named", "stated", "judge", "positive_label"),
    [
        ("0", "1", None, "auto", knows_sentiment, 1),
        ("1", "0", None, "auto", knows_sentiment, None),
        ("1", "0", ("1", "0"), "auto", knows_sentiment, 1),
        ("0", "1", None, "auto", calls_most_positive, None),
        ("0", "1", None, "other", None, None),
        ("neg", "POS", None, "auto", None, 1),
        ("neg", "pos", ("pos", "neg"), "auto", None, 0),
        ("rude", "polite", ("rude", "polite"), "auto", None, None),
        ("sad", "glad", ("sad", "glad"), "sentiment", None, 1),
    ],
)
def test_what_labels_mean(tmp_path, bad, good, named, stated, judge, positive_label):
    rows = "".join(f"bad {n},{bad}\ngood {n},{good}\n" for n in range(20))
    (tmp_path / "notes.csv").write_text("text,label\n" + rows)
    domain = find_domains(tmp_path, Columns(labels=named))["notes"]
    meaning = meaning_of_labels(domain, stated, judge)
    assert (None if meaning.doubt else meaning.positive_label) == positive_label


def test_dasts_corpora_are_sentiment_however_noisy(corpus, tmp_path):
    domain = find_domains(shutil.copytree(corpus / "food", tmp_path / "amazon"))["amazon"]
    assert meaning_of_labels(domain, "auto", calls_most_positive).doubt is None


def test_a_language_model_with_no_start_token_starts_from_its_end_token(small_models):
    folder, words = small_models / "gpt2", "the soup was great"
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    assert tokeniser.bos_token_id is None
    text = torch.tensor([[tokeniser.eos_token_id, *tokeniser(words)["input_ids"]]])
    loss = transformers.GPT2LMHeadModel.from_pretrained(folder)(text, labels=text).loss.item()
    model = pretrained.FluencyModel(str(folder), CPU)
    for found in (model.surprise([words]), model.surprise_alone([words])):
        assert found[0] == pytest.approx([4 * loss, 4], rel=1e-5)


def test_models_that_have_no_perplexity_are_refused(small_models, tmp_path):
    with pytest.raises(InputError, match="sees the words that it predicts"):
        pretrained.FluencyModel(str(small_models / "bert"), CPU)
    folder = shutil.copytree(small_models / "gpt2", tmp_path / "gpt2")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    tokeniser.eos_token = None
    tokeniser.save_pretrained(folder)
    with pytest.raises(InputError, match=r"no start \(BOS\) or end \(EOS\) token"):
        pretrained.FluencyModel(str(folder), CPU)


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_preservation_sees_every_word_and_works_in_parts(small_models, monkeypatch, name):
    model = pretrained.Preservation(str(small_models / name), CPU)
    sources, outputs = ["soup", "the soup was great", "soup"], ["soup", "the soup was stale", ""]
    same, changed, empty = whole = model.f1(sources, outputs)
    assert same == pytest.approx(1) and 0 == empty < changed < 0.99
    assert model.f1([""], [""]) == [0]
    monkeypatch.setattr(pretrained, "_PAIRS_AT_ONCE", 2)
    fresh = pretrained.Preservation(str(small_models / name), CPU)
    assert fresh.f1(sources, outputs) == pytest.approx(whole)


def test_texts_that_begin_alike_get_the_nats_that_they_get_alone(small_models, monkeypatch):
    monkeypatch.setattr(gpt2, "_PIECES_A_TREE", 6)
    monkeypatch.setattr(gpt2, "_WORDS_AT_ONCE", 7)
    monkeypatch.setattr(gpt2, "_QUERIES_AT_ONCE", 2)
    texts = ["the soup was great", "", "the soup was stale and bland", "soup", "the soup"]
    texts += ["the bread was great", "was the soup great", "soup"]
    quick = pretrained.FluencyModel(str(small_models / "gpt2"), CPU)
    monkeypatch.setattr(pretrained, "prepare_gpt2", lambda _: None)
    plain = pretrained.FluencyModel(str(small_models / "gpt2"), CPU)
    plain._model.config.model_type = "another"
    for found, wanted in zip(quick.surprises(texts), plain.surprises(texts), strict=True):
        assert found.pieces == wanted.pieces and found.nats == pytest.approx(wanted.nats, abs=1e-5)
    quick._model = None  # what has been read is not read again
    assert len(quick.surprises(texts[:1])[0].nats) == 4


def test_the_quick_gelu_is_gpt2s():
    inputs = torch.linspace(-30, 30, 600).view(1, 20, 30)
    torch.testing.assert_close(gpt2._Gelu()(inputs.clone()), torch.nn.GELU("tanh")(inputs))


def test_pieces_are_counted_as_in_whole_texts(small_models):
    model = pretrained.FluencyModel(str(small_models / "gpt2"), CPU)
    texts = ["the soup, the bread.", "", "the soup was great."]
    pieces = [piece for text in model._tokeniser(texts)["input_ids"] for piece in text]
    wanted = np.bincount(pieces, minlength=len(model._tokeniser))
    assert model.piece_counts(texts).tolist() == wanted.tolist()


def test_a_distilbert_judge_gives_the_whole_models_verdicts(small_models, tmp_path):
    tokeniser = transformers.AutoTokenizer.from_pretrained(small_models / "bert")
    sizes = {"dim": 16, "hidden_dim": 16, "n_heads": 2, "n_layers": 2, "initializer_range": 0.5}
    config = transformers.DistilBertConfig(
        vocab_size=len(tokeniser), id2label={0: "NEGATIVE", 1: "POSITIVE"}, **sizes
    )
    whole = transformers.DistilBertForSequenceClassification(config).eval()
    whole.save_pretrained(tmp_path)
    tokeniser.save_pretrained(tmp_path)
    texts = ["the soup was great", "the bread was stale"]
    wanted = whole(torch.tensor(tokeniser(texts)["input_ids"])).logits.softmax(dim=1)[:, 1]
    found = pretrained.PretrainedJudge(str(tmp_path), CPU).positive(texts)
    assert found == pytest.approx(wanted.tolist(), abs=1e-5)


def test_a_clause_fails_an_output_only_if_both_judges_oppose_it():
    def opposing(*words):
        return lambda texts: np.array([float(text.split()[0] not in words) for text in texts])

    judges = SimpleNamespace(
        references={},
        cnn=SimpleNamespace(positive=opposing("cold", "stale")),
        independent=opposing("slow", "stale"),
    )
    outputs = ["good", "good but cold", "good but slow", "good but stale"]
    for some, wanted in (outputs, [True, True, True, False]), (["slow"], [False]):
        case = TextCase([Transfer("bad", output, 1) for output in some], judges)
        assert _flipped(case)[np.argsort(case.places)].tolist() == wanted


def test_the_category_judge_ignores_how_common_a_category_is():
    judge = CategoryJudge(["red soft toy"] * 50 + ["red steel pan"], ["toys"] * 50 + ["pans"])
    assert judge.categories(["steel", "soft toy", "unseen"]) == ["pans", "toys", "pans"]
