"""The command that gets a corpus."""

from pathlib import Path

from text_pipeline._data import fetch as dast
from text_pipeline._data.tiny import write_tiny_corpus
from theory_checks._common.cli import Parser


def fetch(parser: Parser, words: list[str]) -> None:
    """Download and verify the four DAST corpora."""
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--url", default=dast.DAST_URL, help="a mirror of the repository's root")
    source.add_argument("--tiny", action="store_true", help="write the built-in corpus instead")
    arguments = parser.parse_args(words)
    if arguments.tiny:
        write_tiny_corpus(arguments.out)
    else:
        dast.fetch(arguments.out, arguments.url, dast.BLOB_IDS)
    print(f"corpus: {arguments.out}")
