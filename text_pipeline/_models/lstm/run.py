"""A trained LSTM model: its domains, its styles, and the intervention of section 5.3."""

import math
from collections.abc import Sequence, Sized
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from identify.matte._prior import FlowPrior
from text_pipeline._core import run_folder
from text_pipeline._core.precision import without_tf32
from text_pipeline._core.requests import non_empty
from text_pipeline._core.run import Adaptation, Run
from text_pipeline._data.corpus import choose, domain_key
from text_pipeline._data.encoded import UNKNOWN, Encoded, Vocabulary
from text_pipeline._data.tokens import tokenise
from text_pipeline._models.lstm.adaptation import fit_embedding
from text_pipeline._models.lstm.batch import make_batch
from text_pipeline._models.lstm.beam import beam_search
from text_pipeline._models.lstm.corpus import clipped
from text_pipeline._models.lstm.network import TextMatte
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.validation import collapse_warnings
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import progress_lines, warn

_BATCH = 64
_MIN_ADAPTATION_SENTENCES = 20
_LONGEST_OUTPUT = 2  # times max_length
_LOSES_CONTENT = (
    "posterior collapse: given one style, different sentences come out alike; try more steps or "
    "a lower beta-content"
)


class TextLatents(NamedTuple):
    """Posterior means, each [1, sentences, dim], and the domain's number, [1, sentences]."""

    c: Tensor
    s: Tensor
    s_exogenous: Tensor
    u: Tensor


class LstmRun(Run):
    settings: TextSettings

    def load(self) -> None:
        self._vocabulary = Vocabulary(self.extras["vocabulary"])
        self.network = TextMatte(self.settings, len(self._vocabulary), len(self.domains))
        self.network.load_state_dict(self.read_weights())
        self.network.to(self.device).eval().requires_grad_(False)
        for name, entry in run_folder.read_entries(self.folder, "domain", "embedding").items():
            self._add_domain(name, torch.tensor(entry["embedding"]))

    @property
    def warnings(self) -> list[str]:
        signs = collapse_warnings(self.log[-1])
        if self.extras.get("loses_content"):
            signs.append(_LOSES_CONTENT)
        return [*super().warnings, *signs]

    def rewrite(
        self, lines: list[str], style: str, domain: str | None, strength: float
    ) -> list[str]:
        """Outputs are lower-case and tokenised, and an empty line stays empty.

        s̃ is set to `strength` times the mean s̃ of the style's exemplars. The paper uses 1.
        """
        domain = self._domain(domain)
        pieces = _pieces(lines, self.settings.max_length)
        encoded = self._vocabulary.encode(piece for line in pieces for piece in line)
        if unknown := int((encoded.words == UNKNOWN).sum()):
            warn(f"{unknown:,} input token(s) are outside the vocabulary and will change")
        if not len(encoded):
            return [""] * len(pieces)
        target = strength * exemplar_latents(self, style, domain).s_exogenous.mean(1, keepdim=True)
        c, _, _, u = self._latents(encoded, domain)
        z = self.network.intervene(c, u, target)
        outputs = iter(decode(self, z, [piece for line in pieces for piece in line]))
        return [" ".join(next(outputs) for _ in line) for line in pieces]

    def adapt(self, domain: str, sentences: Sequence[str]) -> Adaptation:
        name, sentences = domain_key(domain), non_empty(sentences)
        require(name not in self.domains, f"the run already has the domain {name!r}")
        require(
            len(sentences) >= _MIN_ADAPTATION_SENTENCES,
            f"adapting needs {_MIN_ADAPTATION_SENTENCES} sentences, not {len(sentences)}",
        )
        with run_folder.new_entry(self.folder, "domain", name) as path:
            prior, encoded = self._flow_prior(), self._encode(sentences, "the new domain's")
            embedding, result = fit_embedding(prior, *self._posterior(encoded), self.domains)
            run_folder.write_entry(path, embedding=embedding.tolist(), **result._asdict())
        self._add_domain(name, embedding)
        return result

    def _flow_prior(self) -> FlowPrior:
        if not isinstance(self.network.prior, FlowPrior):
            raise InputError(f"{self.settings.model} has no domain embeddings to adapt")
        return self.network.prior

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

    @without_tf32()
    def _posterior(self, encoded: Encoded) -> tuple[Tensor, Tensor]:
        """Mean and log standard deviation, [1, sentences, d_z], in the sentences' order."""
        batches, device = encoded.batches(_BATCH), self.network.device
        parts = [self.network.encoder(make_batch(encoded.matrix(b), device)) for b in batches]
        order = np.concatenate(batches).argsort()
        mean, log_std = (torch.cat(part, dim=1)[:, order] for part in zip(*parts, strict=True))
        return mean, log_std

    def _latents(self, encoded: Encoded, domain: str) -> TextLatents:
        c, s = self._posterior(encoded)[0].tensor_split([self.settings.content_dim], dim=2)
        u = torch.full(c.shape[:2], self.domains.index(domain), device=c.device)
        return TextLatents(c, s, self.network.exogenous_style(c, s, u), u)


def latents(run: LstmRun, sentences: Sequence[str], domain: str) -> TextLatents:
    return run._latents(run._encode(sentences, "the encoded"), domain)


def exemplar_latents(run: LstmRun, style: str, domain: str) -> TextLatents:
    """Of the style's exemplars in this domain; without any, of those in all other domains."""
    by_domain = run.exemplars[run._style(style)]
    parts = [
        run._latents(run._encode(by_domain[name], "the exemplar"), run._domain(name))
        for name in ([domain] if domain in by_domain else by_domain)
    ]
    return TextLatents(*(torch.cat(block, dim=1) for block in zip(*parts, strict=True)))


@without_tf32()
def decode(run: LstmRun, z: Tensor, sources: Sequence[Sized]) -> list[str]:
    """The sentence for each row of z. The sources' lengths only group the work."""
    outputs, order = [""] * len(sources), np.argsort(list(map(len, sources)), kind="stable")
    progress, settings = progress_lines("transferring"), run.settings
    for start in range(0, len(order), _BATCH):
        rows = order[start : start + _BATCH]
        found = beam_search(
            run.network.decoder, z[0, rows], settings.beam, _LONGEST_OUTPUT * settings.max_length
        )
        for row, words in zip(rows, found, strict=True):
            outputs[row] = run._vocabulary.decode(words)
        progress(start / len(order))
    return outputs


def _pieces(lines: Sequence[str], max_length: int) -> list[list[list[str]]]:
    """Each line's tokens, in as few equal pieces as the model can take."""
    pieces = []
    for tokens in map(tokenise, lines):
        count = math.ceil(len(tokens) / max_length)
        starts = [len(tokens) * number // count for number in range(count)]
        pieces.append([tokens[start:end] for start, end in pairwise([*starts, len(tokens)])])
    if long := sum(len(line) > 1 for line in pieces):
        warn(f"{long:,} line(s) pass {max_length} tokens and are transferred in pieces")
    return pieces
