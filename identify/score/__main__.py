"""Score estimated latents against true ones, row by row."""

import json

from identify.score._latent_files import add_latent_arguments, read_latents
from identify.score._latents import score_latents
from theory_checks._common.cli import Parser, run_command


def main() -> None:
    parser = Parser("identify.score", __doc__)
    add_latent_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    arguments = parser.parse_args()
    truth, estimate = read_latents(arguments)
    scores = score_latents(truth.c, truth.s, estimate.c, estimate.s)
    if arguments.json:
        print(json.dumps(scores))
    else:
        print("\n".join(f"{name:<26}{value:.3f}" for name, value in scores.items()))


if __name__ == "__main__":
    run_command(main)
