"""Check the clean-transfer rate on Yelp outputs whose quality is known.

python benchmarks/clean_rate.py DATA PUBLISHED
"""

import argparse
import random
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a corpus that has the domain yelp")
    parser.add_argument("published", type=Path, help="holds yelp/human.tsv and yelp/b-gst.tsv")
    arguments = parser.parse_args()
    judges = Panel(find_domains(arguments.data)["yelp"], Judges(), torch.device("cpu"))
    rng = random.Random(0)
    human, b_gst = (
        pick(read_outputs(arguments.published / "yelp" / f"{name}.tsv"), SENTENCES)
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
    main()
