"""A trained matte-edit: its styles, and transfer to them."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from text_pipeline._core import run_folder
from text_pipeline._core.run import Rewrite, Run, check_lines, filled
from text_pipeline._data.corpus import choose, pick
from text_pipeline._data.exemplars import Exemplars
from text_pipeline._data.spans import keys_of
from text_pipeline._models.lstm.settings import check_strength
from text_pipeline._models.matte_edit import storage
from text_pipeline._models.matte_edit.corpus import LONGEST
from text_pipeline._models.matte_edit.knobs import Knobs
from text_pipeline._models.matte_edit.model import Pool, Style
from text_pipeline._models.matte_edit.rewriting import rewrite
from text_pipeline._models.matte_edit.search import Search
from theory_checks._common.devices import choose_device
from theory_checks._common.log import say

_ANY_DOMAIN = ""  # the key of a style's fit to the exemplars of all its domains
_MOST_EXEMPLARS = 2000


class EditRun(Run):
    def __init__(self, folder: str | Path, *, device: str = "auto") -> None:
        super().__init__(folder)
        target = choose_device(device)
        self._model, self.settings = storage.load_model(self.folder, self._stored, target)
        self._knobs = Knobs()
        self._fits: dict[str, dict[str, Style]] = {}

    def explain(
        self, sentences: Sequence[str], *, to: str, domain: str | None = None, strength: float = 1.0
    ) -> list[Rewrite]:
        check_strength(strength)
        check_lines(sentences)
        domain = domain and choose("domain", domain, self.domains)
        style = self._fit(to, domain)
        if not len(sentences):
            return []
        search = Search(self._model, style, self._knobs, strength)
        return rewrite(search, list(sentences), self.domains.index(domain) if domain else None)

    def add_style(
        self,
        name: str,
        exemplars: Sequence[str],
        *,
        domain: str | None = None,
        opposite: Sequence[str] = (),
    ) -> None:
        path = run_folder.new_entry(self.folder, "style", name)
        exemplars, opposite = filled(exemplars), filled(opposite) if len(opposite) else []
        if domain is None:
            states = self._model.backbone.read(_keys(exemplars)).means
            domain = self.domains[self._model.nearest_domains(states.mean(0, keepdim=True))[0]]
        domain = choose("domain", domain, self.domains)
        inside, outside = {domain: exemplars}, {domain: opposite}
        self._store(path, inside, outside, self._fit_styles(inside, outside))

    def _add_sentiments(self, negative: Exemplars, positive: Exemplars) -> None:
        both = [domain for domain in positive if domain in negative]
        if not both or {"negative", "positive"} <= set(self._styles):
            return
        say("fitting the styles positive and negative to their exemplars")
        negative, positive = ({d: side[d] for d in both} for side in (negative, positive))
        fits = self._fit_styles(positive, negative)
        opposed = {key: style.opposite() for key, style in fits.items()}
        entries = {
            "negative": (negative, positive, opposed),
            "positive": (positive, negative, fits),
        }
        for name in entries.keys() - self._styles.keys():
            self._store(run_folder.new_entry(self.folder, "style", name), *entries[name])
        self._styles = dict(sorted(self._styles.items()))

    def _fit_styles(self, inside: Exemplars, outside: Exemplars) -> dict[str, Style]:
        """One fit to all the exemplars and, if they span domains, one to each domain's."""
        sides = {self.domains.index(d): (_keys(inside[d]), _keys(outside[d])) for d in inside}
        groups = {self.domains[u]: {u: pair} for u, pair in sides.items() if len(sides) > 1}
        return {
            key: self._model.fit_style(self._pool, group)
            for key, group in (groups | {_ANY_DOMAIN: sides}).items()
        }

    def _store(
        self, path: Path, inside: Exemplars, outside: Exemplars, fits: dict[str, Style]
    ) -> None:
        storage.save_style(path.with_suffix(".safetensors"), fits)
        run_folder.write_entry(path, exemplars=inside, opposite=outside)
        self._styles[path.stem], self._fits[path.stem] = inside, fits

    def _fit(self, name: str, domain: str | None) -> Style:
        name = self._style(name)
        if name not in self._fits:
            self._fits[name] = storage.load_style(self.folder / "styles" / f"{name}.safetensors")
        return self._fits[name].get(domain or _ANY_DOMAIN, self._fits[name][_ANY_DOMAIN])

    @cached_property
    def _pool(self) -> Pool:
        return storage.load_pool(self.folder)


def _keys(exemplars: Sequence[str]) -> list[list[str]]:
    return [keys_of(text)[:LONGEST] for text in pick(exemplars, _MOST_EXEMPLARS)]
