"""The validation sets, test sets and human rewrites."""

from dataclasses import dataclass

from text_pipeline._data.laptop.rows import Row, dast_rows, distinct, letters, shuffled
from text_pipeline._data.laptop.sources import Sources

REWRITTEN_DOMAINS = ("yelp", "amazon")
IMDB_FILE = "data/filter_imdb/valid/valid.txt"
_IMDB_ROWS_A_LABEL = 1000


@dataclass(frozen=True)
class HeldOut:
    splits: dict[tuple[str, str], list[Row]]  # by domain and split
    references: dict[tuple[str, int], list[str]]  # source<TAB>rewrite, by domain and label

    def sentences(self) -> set[str]:
        """What no training file may hold, as `letters` gives it."""
        texts = [row.text for rows in self.splits.values() for row in rows]
        texts += [t for lines in self.references.values() for one in lines for t in one.split("\t")]
        return set(map(letters, texts))


def read_held_out(sources: Sources) -> HeldOut:
    """All as published but IMDB's: DAST has one file for both, so each is a sample of it."""
    imdb = shuffled(distinct(dast_rows(sources.lines("dast", IMDB_FILE)), letters), "held out")
    by_label = [[row for row in imdb if row.label == label] for label in (1, 0)]
    splits = {}
    for index, (split, li_split) in enumerate({"valid": "dev", "test": "test"}.items()):
        sample = slice(index * _IMDB_ROWS_A_LABEL, (index + 1) * _IMDB_ROWS_A_LABEL)
        splits["imdb", split] = [row for rows in by_label for row in rows[sample]]
        splits["yelp", split] = [
            Row(text, label)
            for label in (1, 0)
            for text in sources.lines("li", f"data/yelp/sentiment.{li_split}.{label}")
        ]
        for domain, folder in {"amazon": "amazon", "yahoo": "filter_yahoo"}.items():
            lines = sources.lines("dast", f"data/{folder}/{split}/{split}.txt")
            splits[domain, split] = dast_rows(lines)
    references = {
        (domain, label): sources.lines("dast", f"data/{domain}/online-test/reference.{label}")
        for domain in REWRITTEN_DOMAINS
        for label in (0, 1)
    }
    return HeldOut(splits, references)
