"""Other authors' outputs on the test sets, as tables that `evaluate` reads."""

import csv
from collections.abc import Iterable, Iterator, Sequence

from text_pipeline._data.laptop.held_out import HeldOut
from text_pipeline._data.laptop.rows import letters, words
from text_pipeline._data.laptop.sources import Sources

_Pairs = Iterable[Sequence[str]]  # each starts with a source and its output
_GST_FILES = {"yelp": "yelp_all_model_prediction_ref", "amazon": "amazon_all_model_prediction_"}
_GST_COLUMNS = {"b-gst": "BERT_DEL", "g-gst": "BERT_RET_TFIDF"}


def published_tables(sources: Sources, held_out: HeldOut, domain: str) -> dict[str, list[str]]:
    """Each system's lines, in the test set's order. The origins have orders of their own."""
    tables = {}
    for system, pairs in _systems(sources, held_out, domain):
        outputs = {letters(source): output for source, output, *_ in pairs}
        tables[system] = ["source\toutput\ttarget_label"] + [
            f"{row.text}\t{words(outputs[letters(row.text)])}\t{1 - row.label}"
            for row in held_out.splits[domain, "test"]
        ]
    return tables


def _systems(sources: Sources, held_out: HeldOut, domain: str) -> Iterator[tuple[str, _Pairs]]:
    def both_labels(origin: str, path: str) -> list[str]:
        return [line for label in (0, 1) for line in sources.lines(origin, path.format(label))]

    human = [line.split("\t") for label in (0, 1) for line in held_out.references[domain, label]]
    yield "human", human
    lines = both_labels("li", f"evaluation/outputs/{domain}/sentiment.test.{{}}.orgin")
    yield "delete_and_retrieve", [line.split("\t") for line in lines]
    paths = [f"results/{domain}/{_GST_FILES[domain]}{label}.csv" for label in (0, 1)]
    records = [row for path in paths for row in csv.DictReader(sources.lines("sudhakar", path))]
    for system, column in _GST_COLUMNS.items():
        yield system, [(record["Source"], record[column]) for record in records]

    # The rest do not name their sources, and follow the order of the human rewrites.
    order = [source for source, _ in human]
    for system in ("cp-g", "cp-b"):
        lines = sources.lines("xu", f"results/{domain}/{system.upper()}.txt")
        yield system, zip(order, [line.partition("\t")[2] for line in lines], strict=True)
    if domain == "yelp":
        lines = both_labels("dai", "outputs/yelp/output.{}.ours_multi")
        yield "style_transformer", zip(order, lines, strict=True)
