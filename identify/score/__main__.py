"""Score estimated latents against true ones. Both files hold `c` and `s`, in one row order."""

import json
from pathlib import Path

from theory_checks._common.cli import Parser, run_command
from theory_checks._common.files import read_npz


def main() -> None:
    parser = Parser("identify.score", __doc__)
    parser.add_argument("truth", type=Path, metavar="TRUTH.npz")
    parser.add_argument("latents", type=Path, metavar="LATENTS.npz")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args()
    truth, estimate = (read_npz(path, ("c", "s")) for path in (arguments.truth, arguments.latents))

    from identify.score._latents import score_latents

    scores = score_latents(truth["c"], truth["s"], estimate["c"], estimate["s"])
    if arguments.json:
        print(json.dumps(scores))
    else:
        print("\n".join(f"{name:<26}{value:.3f}" for name, value in scores.items()))


if __name__ == "__main__":
    run_command(main)
