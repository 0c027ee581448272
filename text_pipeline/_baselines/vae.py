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
from text_pipeline._baselines import latent_codes as codes
from text_pipeline._baselines.settings import VaeLatent
from text_pipeline._core.attention_cache import cache_name
from text_pipeline._core.pretrained import load_pretrained
from theory_checks._common.errors import require

_BETA = 0.05
_MOST_PIECES, _OUTPUT_PIECES, _TUNED_BLOCKS = 40, 8000, 2
_PLACES = _MOST_PIECES + 3  # the start, the words, the end, and what the end reads
_BATCH = 64
_PADDING, _IGNORED = -1, -100  # the second is cross_entropy's
_INPUT_DAMPING = 20  # z starts faint beside the input embeddings


class _Encoder(nn.Module):
    """A variational layer on the frozen network's states."""

    def __init__(self, name: str, latent: VaeLatent, device: torch.device) -> None:
        super().__init__()
        self.network, self._tokeniser = load_pretrained("AutoModel", name, device)
        width = self.network.config.hidden_size
        self.layer: nn.Module
        if latent == "pooled":
            self.layer = codes.PooledWriter(width, codes.POOLED_DIM + codes.STYLE_DIM)
        else:
            self.layer = codes.WordWriter(width, _PLACES)

    def forward(self, sentences: Sequence[str]) -> tuple[Tensor, Tensor]:
        found = self._tokeniser(
            list(sentences), truncation=True, max_length=_MOST_PIECES, return_offsets_mapping=True
        )
        pieces = _padded(found["input_ids"], self.network.device)
        filled = pieces != _PADDING
        places = [
            [len(sentence[:end].split()) for _, end in spans]
            for sentence, spans in zip(sentences, found["offset_mapping"], strict=True)
        ]
        first = self.network.get_input_embeddings()(pieces.clamp(min=0))
        last = self.network.eval()(pieces.clamp(min=0), attention_mask=filled.long())[0]
        places_found = _padded(places, pieces.device).clamp(0, _MOST_PIECES)
        mean, log_std = self.layer(codes.States(first, last, filled, places_found))
        return mean[None], log_std[None]


class _Decoder(nn.Module):
    """GPT-2 with what it reads from z added to every input embedding and to every last state."""

    def __init__(
        self, name: str, corpus: Sequence[str], latent: VaeLatent, device: torch.device
    ) -> None:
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
        self._begins_word = self._word_beginnings().to(device)
        self.from_z: nn.Module
        if latent == "pooled":
            self.from_z = codes.PooledReader(2 * width)
        else:
            self.from_z = codes.WordReader(2 * width, _PLACES)

    def tuned_blocks(self) -> nn.ModuleList:
        return self.network.h[-_TUNED_BLOCKS:]

    def negative_log_likelihood(self, z: Tensor, sentences: Sequence[str]) -> Tensor:
        pieces = _padded(self._pieces(sentences), z.device)
        inputs = pieces[:, :-1].clamp(min=0)
        logits = self._logits(z[0], inputs, self._word_places(inputs))[0]
        targets = self._place[pieces[:, 1:]]
        return nn.functional.cross_entropy(logits.mT, targets, reduction="none").sum(dim=1)[None]

    def jacobian(self, z: Tensor, sentences: Sequence[str], columns: slice) -> Tensor:
        raise NotImplementedError("these baselines have no penalties")

    def greedy(self, z: Tensor) -> list[str]:
        pieces, past = torch.full((len(z), 1), self._end, device=z.device), None
        ended = torch.zeros(len(z), dtype=torch.bool, device=z.device)
        while pieces.shape[1] <= _MOST_PIECES and not ended.all():
            logits, past = self._logits(z, pieces[:, -1:], self._word_places(pieces)[:, -1:], past)
            chosen = self._written[logits[:, -1].argmax(dim=1)].masked_fill(ended, self._end)
            pieces, ended = torch.cat([pieces, chosen[:, None]], dim=1), chosen == self._end
        return self._tokeniser.batch_decode(pieces, skip_special_tokens=True)

    def _word_beginnings(self) -> Tensor:
        """For each piece, whether a space comes before it."""
        doubled = [[piece, piece] for piece in range(len(self._tokeniser))]
        texts = self._tokeniser.batch_decode(
            doubled, skip_special_tokens=True, clean_up_tokenization_spaces=False
        )
        return torch.tensor([" " in text for text in texts])

    def _word_places(self, pieces: Tensor) -> Tensor:
        return self._begins_word[pieces].cumsum(dim=1)

    def _logits(
        self, z: Tensor, pieces: Tensor, places: Tensor, past: object = None
    ) -> tuple[Tensor, object]:
        to_input, to_output = self.from_z(z, places).chunk(2, dim=2)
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
        self,
        encoder: str,
        decoder: str,
        corpus: Sequence[str],
        seed: int,
        device: torch.device,
        latent: VaeLatent = "by-word",
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            ends = _Encoder(encoder, latent, device), _Decoder(decoder, corpus, latent, device)
        settings = MatteSettings(
            content_dim=codes.POOLED_DIM if latent == "pooled" else codes.BY_WORD_DIM,
            style_dim=codes.STYLE_DIM,
            prior="standard",
            beta_content=_BETA,
            beta_style=_BETA,
        )
        super().__init__(*ends, settings, Stack([seed]))
        self.latent = latent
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
