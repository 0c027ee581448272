"""The text to train on, less whatever is held out in any domain."""

from collections.abc import Iterable, Set

from text_pipeline._data.laptop.held_out import IMDB_FILE
from text_pipeline._data.laptop.reviews import (
    film_sentences,
    product_sentences,
    usable,
    with_their_reviews,
)
from text_pipeline._data.laptop.rows import (
    Row,
    dast_rows,
    distinct,
    letters,
    shuffled,
    without,
    words,
)
from text_pipeline._data.laptop.sources import Sources
from text_pipeline._data.laptop.spelling import as_amazon, as_imdb


def yelp(sources: Sources, held_out: Set[str]) -> list[Row]:
    rows = [
        Row(text, label)
        for part in ("dev", "test")
        for label in (0, 1)
        for text in sources.lines("shen", f"data/yelp/sentiment.{part}.{label}")
    ]
    return _cleaned(rows, held_out)


def yahoo(sources: Sources, held_out: Set[str]) -> list[Row]:
    rows = dast_rows(sources.lines("dast", "data/filter_yahoo/train/train.txt"))
    return without(rows, held_out)


def imdb(sources: Sources, held_out: Set[str]) -> list[Row]:
    selected = [
        as_imdb(Row(text, label))
        for part in ("dev", "test")
        for label, suffix in enumerate(("neg", "pos"))
        for text in sources.lines("dai", f"data/imdb/{part}.{suffix}")
    ]
    cut = [as_imdb(row) for row in film_sentences(sources)]
    rows = dast_rows(sources.lines("dast", IMDB_FILE)) + usable(selected + cut)
    return _cleaned(rows, with_their_reviews(held_out, cut))


def amazon_and_categories(sources: Sources, held_out: Set[str]) -> tuple[list[Row], list[Row]]:
    """Both are cut from the same reviews. A held-out sentence may match either spelling."""
    products = product_sentences(sources)
    respelled = [as_amazon(row) for row in products]
    barred = with_their_reviews(held_out, [*products, *respelled])
    pairs = zip(products, respelled, strict=True)
    kept = usable(row for row, other in pairs if letters(other.text) not in barred)
    amazon = _cleaned(_retrieved(sources) + usable(map(as_amazon, kept)), barred)
    # The categories are split later, so not even a change of punctuation may make a second copy.
    return amazon, shuffled(distinct(without(kept, barred), letters), "training")


def _cleaned(rows: Iterable[Row], barred: Set[str]) -> list[Row]:
    return shuffled(distinct(without(rows, barred), words), "training")


def _retrieved(sources: Sources) -> list[Row]:
    """Of Li et al.'s own training sentences. The negatives are cut to the positives' number."""
    negative, positive = (
        dict.fromkeys(
            Row(text.strip(), label)
            for match in ("lexical", "semantic")
            for text in sources.lines("liu", f"pseudo_paired_data_Amazon/{match}_based/{name}")
        )
        for label, name in enumerate(("merged_0_A_0", "merged_0_B_1"))
    )
    return [*positive, *shuffled(negative, "negatives")[: len(positive)]]
