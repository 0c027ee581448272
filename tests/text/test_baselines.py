import csv

import pytest
import torch

from text_pipeline import Run
from text_pipeline._baselines.prompted import Prompted
from text_pipeline._baselines.vae import PretrainedVae
from text_pipeline._baselines.vae_training import train_vae
from text_pipeline._data.corpus import find_domains
from text_pipeline._scoring.statistics import corpus_bleu

CPU = torch.device("cpu")


def test_pretrained_systems_are_rows_of_table_2(command, corpus, small_models, offline, tmp_path):
    bert, gpt2 = small_models / "bert", small_models / "gpt2"
    words = (
        "--data",
        corpus / "food",
        "--out",
        tmp_path,
        "--test-sentences",
        20,
        "--no-pretrained",
    )
    words += ("--cache", offline.cache, "--backbone", bert, "--vae-encoder", bert, "--vae-steps", 2)
    words += ("--vae-decoder", gpt2, "--chat-model", gpt2, "--edit-steps", 30)
    systems = ["gpt2-ft", "optimus-style", "prompted", "swapper", "matte-edit"]

    def rows(name, *only):
        assert command("text_pipeline", "experiment", name, *words, "--only", *only).status == 0
        found = csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines())
        return {row["system"]: row for row in found}

    table = rows("table2", *systems)
    assert list(table) == ["copy", *systems]
    assert all(float(table[name]["accuracy"]) > 70 for name in ("swapper", "matte-edit"))
    ablation = rows("edit-ablation", "matte-edit", "edit-no-flow")
    assert float(ablation["matte-edit"]["kl_style"]) < float(ablation["edit-no-flow"]["kl_style"])
    assert Run(tmp_path / "pretrained" / "edit-no-flow-seed0").settings.flow == "standard"
    changed = command("text_pipeline", "experiment", "table2", *words[:-1], 31, "--only", "swapper")
    assert changed.status == 2 and "steps is 30" in changed.err


def test_the_vae_writes_unseen_sources_by_word_and_reloads(corpus, small_models, tmp_path):
    food = find_domains(corpus)["food"]
    texts, unseen = ([row.text for row in rows] for rows in (food.train(), food.test()[:20]))
    models = str(small_models / "bert"), str(small_models / "gpt2")

    def bleu(latent):
        vae = PretrainedVae(*models, texts, 0, CPU, latent)
        train_vae(vae, texts, 80, 0, tmp_path / f"{latent}.safetensors")
        return corpus_bleu(vae.transfer(unseen, unseen, 1.0), unseen)

    by_word = bleu("by-word")
    assert by_word > 70 and by_word > 2 * bleu("pooled")
    assert bleu("by-word") == by_word


@pytest.mark.parametrize("target", [0, 1])
def test_sharing_the_prompt_between_sentences_changes_no_answer(small_models, target):
    chat = Prompted(str(small_models / "gpt2"), CPU)
    for block in chat._model.transformer.h:  # so that an untrained model's answer needs its context
        block.attn.c_proj.weight *= 100
    sentences = ["the soup was stale .", "we agree that this plot is dull and quite awful ."]
    for sentence, answer in zip(sentences, chat.transfer(sentences, target), strict=True):
        prompt = torch.tensor([chat._prompt(sentence, target)])
        plain = chat._model.generate(prompt, do_sample=False, max_new_tokens=5)[
            0, prompt.shape[1] :
        ]
        expected = chat._tokeniser.decode(plain, skip_special_tokens=True)
        assert expected and answer.startswith(expected)
