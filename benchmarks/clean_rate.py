"""Check the clean-transfer rate on Yelp outputs whose quality is known.

python benchmarks/clean_rate.py DATA PUBLISHED
"""

import random
import sys
from pathlib import Path

import torch

from text_pipeline import Judges, TextCase
from text_pipeline._data.corpus import find_domains, pick
from text_pipeline._data.outputs import Transfer, read_outputs
from text_pipeline._data.tokens import normalise
from text_pipeline._scoring.measurement import measure
from text_pipeline._scoring.panel import Panel
from text_pipeline._scoring.scorer import copies
from text_pipeline._scoring.scores.clean import Clean

SENTENCES = 200


def half_flipped(rows: list[Transfer], rng: random.Random) -> list[Transfer]:
    """Two sentences of one label, joined, of which only the second is rewritten."""
    joined = []
    for row in rows:
        other = rng.choice([one.source for one in rows if one.target == row.target])
        first = normalise(other).rstrip(" .!?") + " , "
        joined.append(Transfer(first + row.source, first + row.output, row.target))
    return joined


def shuffled(row: Transfer, rng: random.Random) -> Transfer:
    words = normalise(row.output).split()
    return row._replace(output=" ".join(rng.sample(words, len(words))))


def main(data: str, published: str) -> None:
    judges, rng = Panel(find_domains(data)["yelp"], Judges(), torch.device("cpu")), random.Random(0)
    human, b_gst = (
        pick(read_outputs(Path(published, "yelp", f"{name}.tsv")), SENTENCES)
        for name in ("human", "b-gst")
    )
    cases = {
        "human rewrites": human,
        "B-GST": b_gst,
        "copies": copies(human),
        "half-flipped": half_flipped(human, rng),
        "shuffled rewrites": [shuffled(row, rng) for row in human],
    }
    for name, rows in cases.items():
        parts = measure(Clean(), TextCase(rows, judges))
        print(name, *(f"{key} {found.value:.1f}" for key, found in parts.items()), sep="; ")


if __name__ == "__main__":
    main(*sys.argv[1:])
