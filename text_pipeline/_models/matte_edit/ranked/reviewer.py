"""A small left-to-right language model, which says how likely each word of a draft is."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
import torch

from text_pipeline._core.backbone import Keys
from text_pipeline._core.pretrained import load_pretrained, model_revision
from text_pipeline._data.spans import spaced
from theory_checks._types import Floats

_ADVICE = "give --reviewer a folder that holds it, or use --search fast"
_PIECES_A_WORD = 6


class Reviewer:
    """It reads the drafts of a sentence as one tree."""

    def __init__(self, name: str, device: torch.device) -> None:
        self._model, self._tokeniser = load_pretrained(
            "AutoModelForCausalLM", name, device, _ADVICE
        )
        self.revision = model_revision(name, _ADVICE)
        self._start = self._tokeniser.bos_token_id or self._tokeniser.eos_token_id or 0
        self._known: dict[str, list[int]] = {}
        self._tokeniser_in_use = Lock()

    @torch.no_grad()
    def word_nats(self, sentences: Sequence[Keys]) -> list[Floats]:
        """Of each word, and then of the end. Beginnings that sentences share are read once."""
        tree = _Tree(self._start)
        split = [self._pieces(keys) for keys in sentences]
        paths = [tree.add([piece for word in words for piece in word]) for words in split]
        inner = sorted(set(tree.parents[1:]))  # a leaf predicts nothing
        device = self._model.device
        sees = torch.from_numpy(tree.ancestors()[np.ix_(inner, inner)]).to(device)
        logits = self._model(
            torch.tensor([[tree.pieces[node] for node in inner]], device=device),
            attention_mask=torch.where(sees, 0.0, torch.finfo(torch.float32).min)[None, None],
            position_ids=sees.sum(dim=1)[None] - 1,
            use_cache=False,
        ).logits[0]
        rows = np.searchsorted(inner, tree.parents[1:]).tolist()
        nats = (logits.logsumexp(dim=1)[rows] - logits[rows, tree.pieces[1:]]).cpu().numpy()
        return [
            np.add.reduceat(nats[np.array(path) - 1], np.cumsum([0, *map(len, words[:-1])]))
            for path, words in zip(paths, split, strict=True)
        ]

    def _pieces(self, keys: Keys) -> list[list[int]]:
        """Of each word, and then of the end: a full stop if there is no mark, or else nothing."""
        texts = list(map(spaced, keys))
        texts[0] = texts[0].strip().capitalize()
        texts.append("." if keys[-1][-1].isalnum() else "\n")
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            with self._tokeniser_in_use:
                found = self._tokeniser(new, add_special_tokens=False, split_special_tokens=True)
            for text, pieces in zip(new, found["input_ids"], strict=True):
                self._known[text] = pieces[:_PIECES_A_WORD] or [self._start]
        return [self._known[text] for text in texts]


class _Tree:
    """Sequences of pieces from one root. A node comes after its parent."""

    def __init__(self, root: int) -> None:
        self.pieces, self.parents = [root], [0]
        self._children: dict[tuple[int, int], int] = {}

    def add(self, pieces: Sequence[int]) -> list[int]:
        path, node = [], 0
        for piece in pieces:
            if (node, piece) not in self._children:
                self._children[node, piece] = len(self.pieces)
                self.pieces.append(piece)
                self.parents.append(node)
            node = self._children[node, piece]
            path.append(node)
        return path

    def ancestors(self) -> np.ndarray:
        """[nodes, nodes]: each node's ancestors, and itself."""
        found = np.eye(len(self.pieces), dtype=bool)
        for node, parent in enumerate(self.parents):
            found[node] |= found[parent]
        return found
