"""p(x|z): a left-to-right LSTM that is given z with every word."""

import torch
from torch import Tensor, nn

from text_pipeline._models.lstm.batch import Batch
from text_pipeline._models.lstm.precision import lstm_precision
from text_pipeline._models.lstm.settings import TextSettings
from text_pipeline._models.lstm.tangents import lstm_tangents

State = tuple[Tensor, Tensor]

_ADAPTIVE_CUTOFFS = (500, 2500)


class TextDecoder(nn.Module):
    def __init__(self, settings: TextSettings, words: int) -> None:
        super().__init__()
        self._settings, hidden = settings, settings.hidden_dim
        self.embedding = nn.Embedding(words, settings.embedding_dim)
        inputs = settings.content_dim + settings.style_dim + settings.embedding_dim
        self.lstm = nn.LSTM(inputs, hidden, settings.layers, batch_first=True)
        cutoffs = [cutoff for cutoff in _ADAPTIVE_CUTOFFS if cutoff < words]
        self.output: nn.Linear | nn.AdaptiveLogSoftmaxWithLoss
        if settings.softmax == "adaptive" and cutoffs:
            self.output = nn.AdaptiveLogSoftmaxWithLoss(
                hidden, words, cutoffs, div_value=2.0, head_bias=True
            )
        else:
            self.output = nn.Linear(hidden, words)

    def states(self, z: Tensor, words: Tensor) -> Tensor:
        """[n, positions, hidden], after each of the words, for z, [n, d_z]."""
        return self.lstm(self._inputs(z, words))[0]

    def negative_log_likelihood(self, z: Tensor, batch: Batch) -> Tensor:
        targets = batch.targets.flatten()
        with lstm_precision(self._settings, z.device, self.training):
            states = self.states(z[0], batch.inputs).flatten(0, 1)
            if isinstance(self.output, nn.Linear):
                losses = nn.functional.cross_entropy(self.output(states), targets, reduction="none")
        if not isinstance(self.output, nn.Linear):
            losses = -self.output(states.float(), targets).output
        return losses.view_as(batch.targets).sum(dim=1)[None]

    def jacobian(self, z: Tensor, batch: Batch, columns: slice) -> Tensor:
        """Of the last layer's state at every position, which is all that the words depend on."""
        inputs = self._inputs(z[0], batch.inputs[: z.shape[1]])
        latent_columns = slice(*columns.indices(z.shape[2]))
        return lstm_tangents(self.lstm, inputs, latent_columns).flatten(2)[None]

    def step(self, z: Tensor, words: Tensor, state: State | None) -> tuple[Tensor, State]:
        """log p(next word), [n, vocabulary], after one more word of each sentence."""
        states, after = self.lstm(self._inputs(z, words[:, None]), state)
        return self._log_p(states[:, 0]), after

    def log_probabilities(self, z: Tensor, words: Tensor) -> Tensor:
        """log p(next word), [n, positions, vocabulary], after each of the words."""
        return self._log_p(self.states(z, words).flatten(0, 1)).unflatten(0, words.shape)

    def _log_p(self, states: Tensor) -> Tensor:
        if isinstance(self.output, nn.Linear):
            return self.output(states).log_softmax(dim=1)
        return self.output.log_prob(states)

    def _inputs(self, z: Tensor, words: Tensor) -> Tensor:
        return torch.cat([z[:, None].expand(-1, words.shape[1], -1), self.embedding(words)], dim=2)
