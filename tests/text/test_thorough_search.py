"""The search thorough, with a small language model that has learned one rewriting."""

import re

import numpy as np
import pytest
import torch

from text_pipeline._core.pretrained import load_pretrained
from text_pipeline._data.tiny import _WORDS
from text_pipeline._data.words import keys_of
from text_pipeline._models.matte_edit import thorough
from text_pipeline._models.matte_edit.int8 import Int8Linear, has_int8
from text_pipeline._models.matte_edit.search import rewrite_lines
from text_pipeline._models.matte_edit.thorough import own_examples
from text_pipeline._models.matte_edit.trees import Tree, attend_by_tree, read
from text_pipeline._models.matte_edit.writer import LanguageModel, Prompt, Writer, Writing
from theory_checks import InputError

SOURCE, TAUGHT = "We waited 3 hours, sadly.", "We waited 3 minutes, happily."
CPU = torch.device("cpu")
PROMPT = Prompt("be positive", "Positive", [])


@pytest.fixture(scope="module")
def writer_folder(tmp_path_factory):
    """Of SmolLM2's kind, with pieces that keep their spaces."""
    import tokenizers
    import transformers

    lesson = f"{PROMPT.opening()} {SOURCE}\nPositive: {TAUGHT}\n"
    bytes_ = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    pieces = tokenizers.Tokenizer(tokenizers.models.BPE())
    pieces.pre_tokenizer, pieces.decoder = bytes_, tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        initial_alphabet=bytes_.alphabet(), show_progress=False
    )
    pieces.train_from_iterator([lesson, " The soup was stale and bland"], trainer)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}
    torch.manual_seed(0)
    network = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=pieces.get_vocab_size(), num_hidden_layers=1, **sizes)
    )
    text, optimiser = (
        torch.tensor([pieces.encode(lesson).ids]),
        torch.optim.Adam(network.parameters(), 0.01),
    )
    for _ in range(60):
        optimiser.zero_grad()
        network(text, labels=text).loss.backward()
        optimiser.step()
    folder = tmp_path_factory.mktemp("writer")
    network.save_pretrained(folder)
    transformers.PreTrainedTokenizerFast(tokenizer_object=pieces).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def model(writer_folder):
    with pytest.MonkeyPatch.context() as patch:  # in float32, so that its nats are exact
        patch.setattr("text_pipeline._models.matte_edit.writer.has_int8", lambda _: False)
        return LanguageModel(str(writer_folder), CPU)


def nats_alone(network, model, question, answer):
    asked, given = model.encode(question), model.encode(answer)
    log_p = network(torch.tensor([asked + given])).logits[0].log_softmax(dim=1)
    return -log_p[len(asked) - 1 : -1].gather(1, torch.tensor(given)[:, None]).sum().item()


@pytest.fixture(scope="module")
def plain(writer_folder):
    return load_pretrained("AutoModelForCausalLM", str(writer_folder), CPU)[0]


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
def test_a_branch_of_a_tree_is_read_as_if_it_were_alone(kind, writer_folder, small_models):
    folder = str(small_models / "gpt2" if kind == "gpt2" else writer_folder)
    network, usual = (load_pretrained("AutoModelForCausalLM", folder, CPU)[0] for _ in range(2))
    attend_by_tree(network)
    trunk = Tree((7, 8, 9))
    read(network, {trunk: [()]})
    other, tree = Tree((20,), trunk), Tree((5, 6), trunk)
    read(network, {other: [(21,)], tree: [(10, 11, 12), (13,)]})
    wholes = [(10, 11, 14, 15), (13, 16), (10, 11, 12, 17)]
    read(network, {tree: wholes, other: [(22, 23)]})
    for whole in wholes:
        alone = usual(torch.tensor([[7, 8, 9, 5, 6, *whole]])).logits[0, 4:].log_softmax(dim=1)
        found = torch.stack([tree.log_p[whole[:end]] for end in range(len(whole) + 1)])
        torch.testing.assert_close(found, alone, atol=1e-4, rtol=1e-4)


@pytest.mark.skipif(not has_int8(CPU), reason="int8 needs an x86 CPU with AVX2")
def test_int8_survives_a_huge_column_and_a_huge_neighbour():
    torch.manual_seed(0)
    layer, inputs = torch.nn.Linear(256, 100).requires_grad_(False), torch.randn(2, 3, 256)
    inputs[..., 5], layer.weight[1] = 300, 0
    inputs[0, 0] *= 1e4
    inputs[0, 1] = 0
    quick = Int8Linear(layer, torch.empty(10**5, dtype=torch.int8))
    errors = (quick(inputs) - layer(inputs)).norm(dim=2) / layer(inputs).norm(dim=2)
    assert errors.max() < 0.03 and quick(inputs[1, 2:]).equal(quick(inputs)[1, 2:])
    assert quick(inputs).equal(quick(inputs))  # the second reuses the rounded inputs


@pytest.mark.parametrize("stored", [torch.float32, torch.bfloat16])
def test_a_loaded_writer_finds_what_it_was_taught_however_it_was_saved(
    stored, writer_folder, model, plain, tmp_path
):
    network, tokeniser = load_pretrained("AutoModelForCausalLM", str(writer_folder), CPU)
    network.to(stored).save_pretrained(tmp_path)
    tokeniser.save_pretrained(tmp_path)
    nothing = np.zeros((2, len(model.pieces)))
    writer = Writer(LanguageModel(str(tmp_path), CPU), PROMPT, nothing, nothing[0])
    ((copying, drafts),) = writer.write([(keys_of(SOURCE), [])])
    wanted = nats_alone(plain, model, f"{PROMPT.opening()} {SOURCE}\nPositive:", f" {SOURCE}\n")
    assert min(drafts, key=drafts.get) == tuple(keys_of(TAUGHT))
    assert copying == pytest.approx(wanted, rel=0.05)


def test_the_writer_finds_what_it_was_taught_and_prices_a_rival_exactly(model, plain, monkeypatch):
    monkeypatch.setattr("text_pipeline._models.matte_edit.writer._LEFT_BEHIND", np.inf)
    monkeypatch.setattr("text_pipeline._models.matte_edit.writer._NEUTRAL", -np.inf)
    nothing = np.zeros((2, len(model.pieces)))
    rival = "We waited 3 hours, and bland."
    writer = Writer(model, PROMPT, nothing, nothing[0])
    ((copying, drafts),) = writer.write([(keys_of(SOURCE), [keys_of(rival)])])
    assert min(drafts, key=drafts.get) == tuple(keys_of(TAUGHT))
    question = f"{PROMPT.opening()} {SOURCE}\nPositive:"
    found = [copying, *(drafts[tuple(keys_of(text))] for text in (rival, TAUGHT))]
    wanted = [nats_alone(plain, model, question, f" {text}\n") for text in (SOURCE, rival, TAUGHT)]
    assert found == pytest.approx(wanted, abs=1e-3)


def test_the_rest_of_a_source_is_copied_unread_only_if_it_is_neutral(model):
    pulls = np.zeros((2, len(model.pieces)))
    source, begun = model.encode(f" {SOURCE}\n"), model.encode(" We stale 3 hours")
    writer = Writer(model, PROMPT, pulls, pulls[0])
    assert model.decode(writer._neutral_rest(source, begun)) == ", sadly.\n"
    assert not writer._neutral_rest(source, source[:4]) + writer._neutral_rest(source, begun[:-1])
    pulls[0, model.encode(" sadly")] = -3
    assert not Writer(model, PROMPT, pulls, pulls[1])._neutral_rest(source, begun)


def test_the_copy_is_read_past_its_last_pull_only_if_a_draft_may_begin_there(model, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "text_pipeline._models.matte_edit.writer.read",
        lambda network, wanted: asked.extend(*wanted.values()) or read(network, wanted),
    )
    whole = model.encode(f" {SOURCE}")
    for word, pull, is_read in ((" waited", -1, True), (" hours", -20, False)):
        pulls = np.zeros((2, len(model.pieces)))
        pulls[:, model.encode(word)] = pull
        asked.clear()
        ((_, drafts),) = Writer(model, PROMPT, pulls, 0 * pulls[0]).write([(keys_of(SOURCE), [])])
        assert (whole in asked) == is_read and any("minutes" in draft for draft in drafts)


def test_a_cost_keeps_the_writer_from_a_word(model):
    pulls = np.zeros((2, len(model.pieces)))
    costs = 50.0 * np.array([piece == " minutes" for piece in model.pieces])
    ((_, drafts),) = Writer(model, PROMPT, pulls, costs).write([(keys_of(SOURCE), [])])
    assert not any("minutes" in draft for draft in drafts)


def test_examples_are_the_editors_own_edits_towards_the_style(editor):
    style = editor.fitted_style("positive", "food")
    u = editor.domains.index("food")
    examples = own_examples(editor.model, style, editor._pool, u, editor.switches)
    lexicon = editor.model.lexicon
    old, new = (
        style.reader.by_words(lexicon, lexicon.number(s)) for s in zip(*examples, strict=True)
    )
    assert len(examples) == 6 and (old < 0).all() and (new > 0).all()


def test_a_written_draft_that_touches_a_name_a_number_or_a_mark_or_swears_is_dropped(
    editor, writer_folder, monkeypatch
):
    line = "Near Bob we waited 3 hours, sadly."
    good = "near bob we waited 3 minutes , happily ."
    drafts = [good, *(good.replace(*pair) for pair in [("bob", "us"), ("3", "few"), (",", "and")])]
    drafts += [good.replace("happily", new) for new in ("happily :)", "damn happily")]
    written = {tuple(keys_of(one)): 1.0 for one in drafts}
    monkeypatch.setattr(
        Writer,
        "write",
        lambda _, asked: [Writing(9.0, dict.fromkeys(map(tuple, asked[0][1]), 9.0) | written)],
    )
    run = editor.with_preset("thorough", writer=str(writer_folder))
    search = run.search("positive", "food", 1.0)
    free = [key.isalpha() and key != "bob" for key in keys_of(line)]
    ((_, assessed, _),) = search.assess(search.begin([keys_of(line)], [free]))
    assert [one.draft.keys for one in assessed if one.draft.keys in written] == [
        tuple(good.split())
    ]


def test_a_line_gets_the_same_edit_whatever_lines_come_with_it(editor, writer_folder, monkeypatch):
    monkeypatch.setattr(thorough, "_SURE", 2.0)  # so that the writer gets every line
    run = editor.with_preset("thorough", writer=str(writer_folder))
    search = run.search("positive", "food", 1.0)
    lines = ["The soup was stale.", SOURCE, "The bread is awful and quite bland.", "It was greasy."]
    together = rewrite_lines(search, lines)
    alone = [one for line in lines for one in rewrite_lines(search, [line])]
    assert [one.output for one in together] == [one.output for one in alone]
    confidences = [one.confidence for one in alone]
    assert [one.confidence for one in together] == pytest.approx(confidences, abs=1e-4)
    assert confidences.count(None) <= 1
    asked, write = [(keys_of(line), []) for line in lines], search._writer.write
    assert write(asked) == [write([one])[0] for one in asked], "to the last bit"


def test_the_writer_is_told_a_style_by_its_words(editor, writer_folder):
    run = editor.with_styles({"a": editor.fitted_style("positive")})
    run = run.with_preset("thorough", writer=str(writer_folder))
    told, named = (
        run.search(style, "food", 1.0)._writer._prompt.opening() for style in ("a", "positive")
    )
    inside, outside = (set(side.split(", ")) for side in re.findall(r"\((.*?)\)", told))
    negative, positive = ({w for one in _WORDS.values() for w in one[n].split("|")} for n in (1, 2))
    assert len(inside & positive) >= 6 and len(outside & negative) >= 6
    assert "be a," not in told and "\nA:" not in told and "rewritten to be positive," in named


def test_the_command_keeps_careful_s_sure_edits(command, editor, writer_folder, tmp_path):
    lines = ["The soup was stale.", "", "We came on a Tuesday, at 3 😀.", "It was great and tasty."]
    (tmp_path / "in.txt").write_text("\n".join(lines), encoding="utf-8")
    words = ("text_pipeline", "transfer", editor.folder, tmp_path / "in.txt", "--to", "positive")
    outputs = command(*words, "--search", "thorough", "--writer", writer_folder).out.splitlines()
    assert outputs[0] == editor.transfer(lines[:1], to="positive")[0] != lines[0]
    assert outputs[1::2] == lines[1::2] and all(k in outputs[2] for k in ("Tuesday,", "3", "😀"))
    command(*words, "--writer", writer_folder).refused("needs --search thorough")
    command(*words, "--search", "thorough", "--writer", tmp_path).refused("give --writer a folder")


def test_a_writer_that_cannot_end_a_line_is_refused(small_models):
    model = LanguageModel(str(small_models / "gpt2"), CPU)
    nothing = np.zeros((2, len(model.pieces)))
    with pytest.raises(InputError, match="end of a line; give --writer"):
        Writer(model, PROMPT, nothing, nothing[0])
