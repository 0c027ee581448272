"""When krishna's paraphraser is forbidden to copy."""

import pytest
import torch

from text_pipeline._baselines.paraphrase import Seq2Seq, copied_share


@pytest.mark.parametrize(
    ("source", "paraphrase", "share"),
    [
        ("it was n't good .", "It wasn't good!", 1),
        ("the soup was very cold", "the soup was chilly", 1 / 3),
        ("tacky .", "Tacky", 1),
        ("tacky .", "cheap", 0),
        ("the soup was cold", "", 0),
    ],
)
def test_the_copied_share_ignores_case_and_marks(source, paraphrase, share):
    assert copied_share(source, paraphrase) == pytest.approx(share)


def test_the_ban_tightens_only_for_a_paraphrase_that_copies(small_models, monkeypatch):
    freed_by = {"the soup was cold": 0, "the bread was stale": 4, "the tea was weak": None}
    asked = []

    def generate(_, requests, label, encoder_no_repeat_ngram_size):
        ban, sources = encoder_no_repeat_ngram_size, [one.partition(": ")[2] for one in requests]
        asked.append(len(sources))
        return [f"reworded at {ban}" if freed_by[one] == ban else one for one in sources]

    monkeypatch.setattr(Seq2Seq, "_generate", generate)
    model = Seq2Seq(str(small_models / "t5"), torch.device("cpu"))
    found = model.paraphrase(list(freed_by), most_copied=0.5)
    assert found == ["reworded at 0", "reworded at 4", "the tea was weak"]
    assert asked == [3, 2, 2, 1]
