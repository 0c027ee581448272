"""A user's text model: it swaps each word of another style for the nearest word of this one."""

from dataclasses import dataclass
from itertools import pairwise

import torch

from text_pipeline import ModelSpec, Run, Trained, option, train_steps


@dataclass(frozen=True)
class SwapSettings:
    seed: int = option(0, "of the weights and the batches")
    steps: int = option(100, "training steps", low=1)


class SwapRun(Run):
    def load(self):
        self.vectors = dict(zip(self.extras["words"], self.read_weights()["weight"], strict=True))

    def rewrite(self, lines, style, domain, strength):
        own = self.words_of([style])
        foreign = self.words_of(name for name in self.styles if name != style)
        wanted, swaps = sorted(own - foreign), {}
        for word in foreign - own:
            distances = {new: self.vectors[new].dist(self.vectors[word]) for new in wanted}
            swaps[word] = min(distances, key=distances.get, default=word)
        return [" ".join(swaps.get(word, word) for word in line.split()) for line in lines]

    def words_of(self, styles):
        texts = [text for name in styles for part in self.exemplars[name].values() for text in part]
        return set(" ".join(texts).split()) & self.vectors.keys()


class WordSwap(ModelSpec):
    Settings = SwapSettings
    revision = 1

    def train(self, job):
        """Word vectors that predict the word before."""
        text = " ".join(line for lines in job.corpus.values() for line in lines).split()
        numbers = {word: number for number, word in enumerate(sorted(set(text)))}
        pairs = torch.tensor(list(pairwise(map(numbers.get, text))), device=job.device)
        torch.manual_seed(job.settings.seed)
        vectors = torch.nn.Embedding(len(numbers), 16).to(job.device)

        def loss(step):
            before, word = pairs[torch.randint(len(pairs), (256,))].T
            return torch.nn.functional.cross_entropy(vectors(word) @ vectors.weight.T, before)

        state = train_steps(
            vectors,
            [torch.optim.Adam(vectors.parameters(), 0.05)],
            loss,
            steps=job.settings.steps,
            seed=job.settings.seed,
            checkpoint=job.checkpoint,
        )
        return Trained(vectors.state_dict(), {"words": list(numbers)}, state)

    def run_class(self):
        return SwapRun
