"""A trained LSTM model: its domains, its styles, and the intervention of section 5.3."""

import math
from collections.abc import Sequence, Sized
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from identify.matte._prior import FlowPrior
from text_pipeline._core import run_folder
from text_pipeline._core.run import Run, check_lines, filled
from text_pipeline._data.corpus import choose, domain_key
from text_pipeline._data.encoded import UNKNOWN, Encoded
from text_pipeline._data.tokens import tokenise
from text_pipeline._models.lstm.adaptation import Adaptation, fit_embedding
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.beam import beam_search
from text_pipeline._models.lstm.corpus import clipped
from text_pipeline._models.lstm.settings import check_strength
from text_pipeline._models.lstm.validation import collapse_warnings
from theory_checks._common.devices import choose_device
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import progress_lines, say

_BATCH = 64
_MIN_ADAPTATION_SENTENCES = 20


class TextLatents(NamedTuple):
    """Posterior means, each [1, sentences, dim], and the domain's number, [1, sentences]."""

    c: Tensor
    s: Tensor
    s_exogenous: Tensor
    u: Tensor


class LstmRun(Run):
    def __init__(self, folder: str | Path, *, device: str = "auto") -> None:
        super().__init__(folder)
        network, self._vocabulary = run_folder.load_model(self.folder, self._stored)
        self._network = network.to(choose_device(device)).requires_grad_(False)
        self.settings = network.text_settings
        for name, embedding in run_folder.read_entries(self.folder, "domain", "embedding").items():
            self._add_domain(name, torch.tensor(embedding))

    @property
    def warnings(self) -> list[str]:
        """Signs of posterior collapse at the end of training."""
        return collapse_warnings(self.log[-1])

    def transfer(
        self, sentences: Sequence[str], *, to: str, domain: str | None = None, strength: float = 1.0
    ) -> list[str]:
        """One lower-case, tokenised output for each sentence; an empty one stays empty.

        s̃ is set to `strength` times the mean s̃ of the style's exemplars. The paper uses 1.
        """
        check_strength(strength)
        domain, style = self._domain(domain), self._style(to)
        pieces = _pieces(sentences, self.settings.max_length)
        encoded = self._vocabulary.encode(piece for line in pieces for piece in line)
        if unknown := int((encoded.words == UNKNOWN).sum()):
            say(f"warning: {unknown:,} input token(s) are outside the vocabulary and will change")
        if not len(encoded):
            return [""] * len(pieces)
        target = strength * exemplar_latents(self, style, domain).s_exogenous.mean(1, keepdim=True)
        c, _, _, u = self._latents(encoded, domain)
        z = self._network.intervene(c, u, target)
        outputs = iter(decode(self, z, [piece for line in pieces for piece in line]))
        return [" ".join(next(outputs) for _ in line) for line in pieces]

    def add_style(
        self,
        name: str,
        exemplars: Sequence[str],
        *,
        domain: str | None = None,
        opposite: Sequence[str] = (),
    ) -> None:
        require(not opposite, f"{self.settings.model} takes a style from its own exemplars alone")
        path = run_folder.new_entry(self.folder, "style", name)
        by_domain = {self._domain(domain): filled(exemplars)}
        run_folder.write_entry(path, exemplars=by_domain)
        self._styles[path.stem] = by_domain

    def adapt(self, domain: str, sentences: Sequence[str]) -> Adaptation:
        name, sentences = domain_key(domain), filled(sentences)
        require(name not in self.domains, f"the run already has the domain {name!r}")
        path = run_folder.new_entry(self.folder, "domain", name)
        require(
            len(sentences) >= _MIN_ADAPTATION_SENTENCES,
            f"adapting needs {_MIN_ADAPTATION_SENTENCES} sentences, not {len(sentences)}",
        )
        prior, encoded = self._flow_prior(), self._encode(sentences, "the new domain's")
        embedding, result = fit_embedding(prior, *self._posterior(encoded), self.domains)
        run_folder.write_entry(path, embedding=embedding.tolist(), **result._asdict())
        self._add_domain(name, embedding)
        return result

    def _flow_prior(self) -> FlowPrior:
        if not isinstance(self._network.prior, FlowPrior):
            raise InputError(f"{self.settings.model} has no domain embeddings to adapt")
        return self._network.prior

    def _add_domain(self, name: str, embedding: Tensor) -> None:
        known = self._flow_prior().embeddings
        require(embedding.shape == known.shape[2:], f"the domain {name!r} belongs to another run")
        known.data = torch.cat([known, embedding.to(known)[None, None]], dim=1)
        self.domains.append(name)

    def _domain(self, name: str | None) -> str:
        if name is None:
            require(len(self.domains) == 1, f"name a domain: one of {', '.join(self.domains)}")
            return self.domains[0]
        return choose("domain", name, self.domains)

    def _encode(self, sentences: Sequence[str], whose: str) -> Encoded:
        return self._vocabulary.encode(clipped(sentences, self.settings.max_length, whose))

    def _posterior(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """Mean and log standard deviation, [1, sentences, d_z], in the sentences' order."""
        batches, device = encoded.batches(_BATCH), self._network.device
        parts = [self._network.encoder(make_batch(encoded.matrix(b), device)) for b in batches]
        order = np.concatenate(batches).argsort()
        mean, log_std = (torch.cat(part, dim=1)[:, order] for part in zip(*parts, strict=True))
        return mean, log_std

    def _latents(self, encoded: Encoded, domain: str) -> TextLatents:
        c, s = self._posterior(encoded)[0].tensor_split([self.settings.content_dim], dim=2)
        u = torch.full(c.shape[:2], self.domains.index(domain), device=c.device)
        return TextLatents(c, s, self._network.exogenous_style(c, s, u), u)


def latents(run: LstmRun, sentences: Sequence[str], domain: str) -> TextLatents:
    return run._latents(run._encode(sentences, "the encoded"), domain)


def exemplar_latents(run: LstmRun, style: str, domain: str) -> TextLatents:
    """Of the style's exemplars in this domain; without any, of those in all other domains."""
    by_domain = run._styles[run._style(style)]
    parts = [
        run._latents(run._encode(by_domain[name], "the exemplar"), run._domain(name))
        for name in ([domain] if domain in by_domain else by_domain)
    ]
    return TextLatents(*(torch.cat(block, dim=1) for block in zip(*parts, strict=True)))


def decode(run: LstmRun, z: Tensor, sources: Sequence[Sized]) -> list[str]:
    """The sentence for each row of z. The sources' lengths only group the work."""
    outputs, order = [""] * len(sources), np.argsort(list(map(len, sources)), kind="stable")
    progress, settings = progress_lines("transferring"), run.settings
    for start in range(0, len(order), _BATCH):
        rows = order[start : start + _BATCH]
        found = beam_search(
            run._network.decoder, z[0, rows], settings.beam, 2 * settings.max_length
        )
        for row, words in zip(rows, found, strict=True):
            outputs[row] = run._vocabulary.decode(words)
        progress(start / len(order))
    return outputs


def _pieces(lines: Sequence[str], max_length: int) -> list[list[list[str]]]:
    """Each line's tokens, in as few equal pieces as the model can take."""
    check_lines(lines)
    pieces = []
    for line in lines:
        tokens = tokenise(line)
        size, count = len(tokens), math.ceil(len(tokens) / max_length)
        pieces.append([tokens[size * i // count : size * (i + 1) // count] for i in range(count)])
    if long := sum(len(line) > 1 for line in pieces):
        say(f"warning: {long:,} line(s) pass {max_length} tokens and are transferred in pieces")
    return pieces
