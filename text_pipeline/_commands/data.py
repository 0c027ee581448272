"""The command that gets a corpus."""

from pathlib import Path

from text_pipeline._data import fetch as dast
from text_pipeline._data.laptop import origins
from text_pipeline._data.tiny import write_tiny_corpus
from theory_checks._common.cli import Parser
from theory_checks._common.errors import require


def fetch(parser: Parser, words: list[str]) -> None:
    """Download and verify the four DAST corpora, or the smaller data behind our figures."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--url",
        help="a mirror of DAST's root; with --laptop, one that serves OWNER/REPOSITORY/COMMIT/PATH",
    )
    source.add_argument("--tiny", action="store_true", help="write the built-in corpus instead")
    source.add_argument(
        "--language",
        choices=("holds", "reversed"),
        help="write the synthetic language instead, in which Assumption 1-iii holds or is reversed",
    )
    parser.add_argument(
        "--laptop",
        action="store_true",
        help="build smaller corpora, published outputs and Amazon's categories instead",
    )
    arguments = parser.parse_args(words)
    require(not (arguments.tiny and arguments.laptop), "give --tiny or --laptop, not both")
    require(not (arguments.language and arguments.laptop), "give --language or --laptop, not both")
    if arguments.laptop:
        url = origins.GITHUB_URL if arguments.url is None else arguments.url
        _fetch_laptop(arguments.out, url)
        return
    if arguments.tiny:
        write_tiny_corpus(arguments.out)
    elif arguments.language:
        from text_pipeline._language.corpus import write_language_corpus  # SciPy would slow --help

        write_language_corpus(arguments.out, is_reversed=arguments.language == "reversed")
    else:
        url = dast.DAST_URL if arguments.url is None else arguments.url
        dast.fetch(arguments.out, url, dast.BLOB_IDS)
    print(f"corpus: {arguments.out}")


def _fetch_laptop(folder: Path, url: str) -> None:
    from text_pipeline._data.laptop.build import build_laptop_data  # networkx would slow --help

    build_laptop_data(folder, url, origins.ORIGINS)
    print(f"corpus: {folder / 'four_domains'}")
    print(f"published outputs: {folder / 'published_outputs'}")
    print(f"categories: {folder / 'amazon_categories'}")
    print(f"origins and licences: {folder / 'manifest.json'}")
