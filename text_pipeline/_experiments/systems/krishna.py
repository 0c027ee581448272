"""Krishna et al. (2020): paraphrase, then undo that with a model tuned on the target's text."""

from collections.abc import Mapping, Sequence
from typing import Any

from text_pipeline._baselines.paraphrase import Seq2Seq
from text_pipeline._baselines.settings import ParaphraseSettings, SingleSystemSettings
from text_pipeline._core.pretrained import model_revision
from text_pipeline._core.run_folder import digest_of
from text_pipeline._data.corpus import pick
from text_pipeline._data.outputs import Transfer, read_outputs, write_outputs
from text_pipeline._experiments.system import SHORT_DIGEST, Setup, System, system_revision


class Krishna(System):
    """An inverse model is as large as the paraphraser, so none is stored."""

    revision = 3

    def identity(self, setup: Setup) -> Mapping[str, Any]:
        settings = setup.settings_of(ParaphraseSettings)
        paraphraser = f"{settings.paraphraser}@{model_revision(settings.paraphraser)}"
        own = setup.settings_of(SingleSystemSettings)
        return {
            "paraphraser": paraphraser,
            "paraphrased": settings.paraphrased,
            "most copied": own.krishna_most_copied,
            "top p": own.krishna_top_p,
        }

    def fit(self, setup: Setup) -> None:
        self._setup, self._settings = setup, setup.settings_of(ParaphraseSettings)

    def transfer(
        self, sources: Sequence[str], *, target: int, domain: str, strength: float
    ) -> list[str]:
        model = Seq2Seq(self._settings.paraphraser, self._setup.device)
        pooled = [text for texts in self._setup.data.labelled(target).values() for text in texts]
        originals = pick(pooled, self._settings.paraphrased)
        inputs = self._paraphrases(model, [*originals, *sources], target)
        model.fit(inputs[: len(originals)], originals, self._setup.seed)
        top_p = self._setup.settings_of(SingleSystemSettings).krishna_top_p
        return model.sample(inputs[len(originals) :], top_p, self._setup.seed)

    def _paraphrases(self, model: Seq2Seq, texts: list[str], target: int) -> list[str]:
        """They are the same for every seed, and so are stored."""
        identity = self.identity(self._setup)
        most_copied = identity["most copied"]
        key = digest_of([system_revision(self), identity["paraphraser"], most_copied, texts])
        path = self._setup.root / "runs" / "paraphrases" / f"{key[:SHORT_DIGEST]}.tsv"
        if not path.exists():
            pairs = zip(texts, model.paraphrase(texts, most_copied), strict=True)
            write_outputs(path, [Transfer(text, found, target) for text, found in pairs])
        return [row.output or row.source for row in read_outputs(path)]  # it may say nothing


SYSTEM = Krishna()
