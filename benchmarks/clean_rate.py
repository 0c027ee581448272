"""Check the clean-transfer rate on Yelp outputs whose quality is known.

python benchmarks/clean_rate.py DATA PUBLISHED
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch

from text_pipeline import Judges
from text_pipeline._data.corpus import find_domains, pick
from text_pipeline._data.outputs import read_outputs
from text_pipeline._data.tokens import normalise
from text_pipeline._scoring.clean import clean_parts
from text_pipeline._scoring.cnn_judge import CnnJudge
from text_pipeline._scoring.pretrained import LanguageModel, PretrainedJudge

SENTENCES = 200


def main(data: str, published: str) -> None:
    judges, device, rng = Judges(), torch.device("cpu"), random.Random(0)
    models = (
        CnnJudge(find_domains(data)["yelp"], judges.cache_folder),
        PretrainedJudge(judges.sentiment_model, device),
        LanguageModel(judges.language_model, device),
    )
    human, b_gst = (
        pick(read_outputs(Path(published, "yelp", f"{name}.tsv")), SENTENCES)
        for name in ("human", "b-gst")
    )
    sources, rewrites = [normalise(r.source) for r in human], [normalise(r.output) for r in human]
    targets = np.array([row.target for row in human])
    # Two sentences of one label, joined, of which only the second is rewritten.
    other = [rng.choice([r.source for r in human if r.target == t]) for t in targets]
    first = [normalise(sentence).rstrip(" .!?") + " , " for sentence in other]
    cases = {
        "human rewrites": (sources, rewrites),
        "B-GST": (sources, [normalise(row.output) for row in b_gst]),
        "copies": (sources, sources),
        "half-flipped": [list(map(str.__add__, first, side)) for side in (sources, rewrites)],
        "shuffled rewrites": (
            sources,
            [" ".join(rng.sample(words, len(words))) for words in map(str.split, rewrites)],
        ),
    }
    for name, (before, after) in cases.items():
        parts = clean_parts(before, after, targets, *models)
        print(
            name, *(f"{key} {100 * passed.mean():.1f}" for key, passed in parts.items()), sep="; "
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
