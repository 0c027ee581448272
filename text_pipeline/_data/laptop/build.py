"""The folder that `fetch --laptop` writes."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from text_pipeline._data.laptop import training
from text_pipeline._data.laptop.held_out import REWRITTEN_DOMAINS, read_held_out
from text_pipeline._data.laptop.origins import Origin
from text_pipeline._data.laptop.published import published_tables
from text_pipeline._data.laptop.reviews import CATEGORIES
from text_pipeline._data.laptop.sources import Sources
from text_pipeline._data.review_split import REVIEWS_SUFFIX
from theory_checks._common.errors import require
from theory_checks._common.files import read_stamped, write_text
from theory_checks._common.log import say

MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1


def build_laptop_data(folder: Path, url: str, origins: Mapping[str, Origin]) -> None:
    """The manifest is written last, so a folder that has one is whole."""
    if (folder / MANIFEST).exists():
        read_stamped(folder / MANIFEST, MANIFEST_FORMAT)
    sources = Sources(folder / "downloads", origins)
    sources.download(url)
    files = {name: "".join(f"{line}\n" for line in lines) for name, lines in _files(sources)}
    files[MANIFEST] = _manifest(files, origins)
    for name, text in files.items():
        path = folder / name
        require(
            not path.exists() or path.read_bytes() == text.encode(),
            f"{path} exists and is not what --laptop builds; move it, or choose another folder",
        )
    for name, text in files.items():
        if not (folder / name).exists():
            write_text(folder / name, text)


def _files(sources: Sources) -> Iterator[tuple[str, Sequence[str]]]:
    held_out = read_held_out(sources)
    barred, splits = held_out.sentences(), dict(held_out.splits)
    say("building Yelp, Yahoo and IMDB")
    splits["yelp", "train"] = training.yelp(sources, barred)
    splits["yahoo", "train"] = training.yahoo(sources, barred)
    splits["imdb", "train"] = training.imdb(sources, barred)
    say("building Amazon and its categories")
    splits["amazon", "train"], products = training.amazon_and_categories(sources, barred)

    for (domain, split), rows in sorted(splits.items()):
        yield f"four_domains/{domain}/{split}/{split}.txt", [row.line() for row in rows]
    for (domain, label), lines in held_out.references.items():
        yield f"four_domains/{domain}/online-test/reference.{label}", lines
    for domain in REWRITTEN_DOMAINS:
        for system, lines in published_tables(sources, held_out, domain).items():
            yield f"published_outputs/{domain}/{system}.tsv", lines
    for category in CATEGORIES:
        for label, suffix in enumerate(("neg", "pos")):
            rows = [row for row in products if row.category == category and row.label == label]
            stem = f"amazon_categories/{category}.{suffix}"
            yield f"{stem}.txt", [row.text for row in rows]
            yield f"{stem}{REVIEWS_SUFFIX}", [row.review for row in rows]


def _manifest(files: Mapping[str, str], origins: Mapping[str, Origin]) -> str:
    manifest = {
        "format": MANIFEST_FORMAT,
        "notice": "The sites' users wrote these texts; a repository's licence may not cover them.",
        "origins": [origin._asdict() for origin in origins.values()],
        "files": {
            name: {"lines": text.count("\n"), "sha256": hashlib.sha256(text.encode()).hexdigest()}
            for name, text in files.items()
        },
    }
    return json.dumps(manifest, indent=1) + "\n"
