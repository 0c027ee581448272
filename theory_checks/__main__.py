"""Say what the paper's objectives identify for a Jacobian support, and whether it is certified."""

import json
from pathlib import Path

from theory_checks._common.cli import Parser, run_command
from theory_checks._common.tables import add_header_argument
from theory_checks._support_file import read_support
from theory_checks._verdict import assess


def main() -> None:
    parser = Parser("theory_checks", __doc__)
    parser.add_argument(
        "support",
        type=Path,
        metavar="SUPPORT",
        help="a table of 0/1: a row for each observed dimension, the content columns first",
    )
    parser.add_argument(
        "--content-dim", type=int, required=True, metavar="N", help="number of content columns"
    )
    add_header_argument(parser, "--header", "a text table")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args()
    support = read_support(arguments.support, arguments.content_dim, header=arguments.header)
    verdict = assess(support)
    print(json.dumps(verdict.to_json()) if arguments.json else verdict)


if __name__ == "__main__":
    run_command(main)
