"""Time the transfer command, start-up included, and write its outputs for `evaluate`.

    python benchmarks/edit_transfer.py RUN DATA DOMAIN OUTPUTS.tsv

It sends 1,000 test sentences, as one call for each target, and then one sentence alone.
"""

import argparse
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from text_pipeline._data.corpus import find_domains, pick
from text_pipeline._data.labels import SENTIMENTS
from text_pipeline._data.outputs import Transfer, write_outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("run", "data", "domain", "outputs"):
        parser.add_argument(name)
    arguments = parser.parse_args()

    def transfer(sources: Sequence[str], target: int) -> list[Transfer]:
        command = [sys.executable, "-m", "text_pipeline", "transfer", arguments.run]
        command += ["--domain", arguments.domain, "--to", SENTIMENTS[target]]
        printed = subprocess.check_output(command, input="\n".join(sources), encoding="utf-8")
        return [Transfer(*pair, target) for pair in zip(sources, printed.splitlines(), strict=True)]

    tested, rows = pick(find_domains(arguments.data)[arguments.domain].test(), 1000), []
    start = time.monotonic()
    for target in (1, 0):
        rows += transfer([row.text for row in tested if row.sentiment() != target], target)
    many = time.monotonic() - start
    transfer([tested[0].text], 1 - tested[0].sentiment())
    one = time.monotonic() - start - many
    write_outputs(Path(arguments.outputs), rows)
    print(f"{len(rows):,} sentences: {many:.0f} s; one: {one:.1f} s; ratio {many / one:.1f}")


if __name__ == "__main__":
    main()
