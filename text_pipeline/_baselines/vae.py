"""Sentence VAEs between pretrained networks: GPT2-FT, and an Optimus-style BERT + GPT-2."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from identify.matte._model import Matte
from identify.matte._settings import MatteSettings
from identify.matte._stack import Stack
from text_pipeline._baselines.attention_cache import cache_name
from text_pipeline._core.pretrained import load_pretrained
from theory_checks._common.errors import require

_CONTENT_DIM, _STYLE_DIM, _BETA = 64, 16, 0.05
_MOST_PIECES, _OUTPUT_PIECES, _TUNED_BLOCKS = 40, 8000, 2
_BATCH = 64
_PADDING, _IGNORED = -1, -100  # the second is cross_entropy's
# The posterior starts narrow, and z starts faint beside the input embeddings.
_FIRST_LOG_STD, _LOG_STD_DAMPING, _INPUT_DAMPING = -2, 10, 20


class _Encoder(nn.Module):
    """A variational layer on the frozen network's mean state."""

    def __init__(self, name: str, device: torch.device) -> None:
        super().__init__()
        self.network, self._tokeniser = load_pretrained("AutoModel", name, device)
        width = self.network.config.hidden_size
        self.layer = nn.Sequential(
            nn.BatchNorm1d(width, affine=False), nn.Linear(width, 2 * (_CONTENT_DIM + _STYLE_DIM))
        )

    def forward(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        found = self._tokeniser(list(sentences), truncation=True, max_length=_MOST_PIECES)
        pieces = _padded(found["input_ids"], self.network.device)
        filled = pieces != _PADDING
        states = self.network.eval()(pieces.clamp(min=0), attention_mask=filled.long())[0]
        mean = (states * filled[..., None]).sum(dim=1) / filled.sum(dim=1, keepdim=True)
        mean, log_std = self.layer(mean)[None].chunk(2, dim=2)
        return mean, log_std / _LOG_STD_DAMPING + _FIRST_LOG_STD


class _Decoder(nn.Module):
    """GPT-2 with z added to every input embedding and to every last state."""

    def __init__(self, name: str, corpus: Sequence[str], device: torch.device) -> None:
        super().__init__()
        self.network, self._tokeniser = load_pretrained("AutoModel", name, device)
        require(hasattr(self.network, "h"), f"{name} is not a GPT-2")
        self.tuned_blocks().requires_grad_(True)
        self._cache_name = cache_name(self.network)
        self._end, width = self._tokeniser.eos_token_id, self.network.config.hidden_size
        common = Counter(chain.from_iterable(self._pieces(corpus))).most_common(_OUTPUT_PIECES)
        self._written = torch.tensor([piece for piece, _ in common], device=device)
        # Each piece's place among those written. The extra last entry is the padding's.
        self._place = torch.full((len(self._tokeniser) + 1,), _IGNORED, device=device)
        self._place[self._written] = torch.arange(len(common), device=device)
        self.from_z = nn.Linear(_CONTENT_DIM + _STYLE_DIM, 2 * width)
        nn.init.zeros_(self.from_z.weight)
        nn.init.zeros_(self.from_z.bias)

    def tuned_blocks(self) -> nn.ModuleList:
        return self.network.h[-_TUNED_BLOCKS:]

    def negative_log_likelihood(self, z: Tensor, sentences: Sequence[str]) -> Tensor:
        pieces = _padded(self._pieces(sentences), z.device)
        logits = self._logits(z[0], pieces[:, :-1].clamp(min=0))[0]
        targets = self._place[pieces[:, 1:]]
        return nn.functional.cross_entropy(logits.mT, targets, reduction="none").sum(dim=1)[None]

    def jacobian(self, z: Tensor, sentences: Sequence[str], columns: slice) -> Tensor:
        raise NotImplementedError("these baselines have no penalties")

    def greedy(self, z: Tensor) -> list[str]:
        pieces, past = torch.full((len(z), 1), self._end, device=z.device), None
        ended = torch.zeros(len(z), dtype=torch.bool, device=z.device)
        while pieces.shape[1] <= _MOST_PIECES and not ended.all():
            logits, past = self._logits(z, pieces[:, -1:], past)
            chosen = self._written[logits[:, -1].argmax(dim=1)].masked_fill(ended, self._end)
            pieces, ended = torch.cat([pieces, chosen[:, None]], dim=1), chosen == self._end
        return self._tokeniser.batch_decode(pieces, skip_special_tokens=True)

    def _logits(self, z: Tensor, pieces: Tensor, past: object = None) -> tuple[Tensor, object]:
        to_input, to_output = self.from_z(z)[:, None].chunk(2, dim=2)
        inputs = self.network.wte(pieces) + to_input / _INPUT_DAMPING
        found = self.network.eval()(
            inputs_embeds=inputs, use_cache=not self.training, **{self._cache_name: past}
        )
        logits = (found[0] + to_output) @ self.network.wte(self._written).T
        return logits, getattr(found, self._cache_name)

    def _pieces(self, sentences: Sequence[str]) -> list[list[int]]:
        found = self._tokeniser([" " + sentence for sentence in sentences])["input_ids"]
        return [[self._end, *pieces[:_MOST_PIECES], self._end] for pieces in found]


class PretrainedVae(Matte):
    """With a standard prior and no penalties. Transfer sets s to the exemplars' mean."""

    encoder: _Encoder
    decoder: _Decoder

    def __init__(
        self, encoder: str, decoder: str, corpus: Sequence[str], seed: int, device: torch.device
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            ends = _Encoder(encoder, device), _Decoder(decoder, corpus, device)
        settings = MatteSettings(
            content_dim=_CONTENT_DIM,
            style_dim=_STYLE_DIM,
            prior="standard",
            beta_content=_BETA,
            beta_style=_BETA,
        )
        super().__init__(*ends, settings, Stack([seed]))
        self.to(device)

    @torch.no_grad()
    def transfer(
        self, sentences: Sequence[str], exemplars: Sequence[str], strength: float
    ) -> list[str]:
        self.eval()
        style = strength * self.encode(exemplars)[1].mean(dim=1, keepdim=True)
        outputs = []
        for start in range(0, len(sentences), _BATCH):
            c = self.encode(sentences[start : start + _BATCH])[0]
            no_domains = torch.zeros(c.shape[:2], dtype=torch.long, device=c.device)
            outputs += self.decoder.greedy(self.intervene(c, no_domains, style)[0])
        return outputs


def _padded(pieces: Sequence[list[int]], device: torch.device) -> Tensor:
    rows = [torch.tensor(row) for row in pieces]
    return pad_sequence(rows, batch_first=True, padding_value=_PADDING).to(device)
