"""Fit an estimator to your own data; write the model, and latents.npz in input order."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

from identify._run_folder import DESCRIPTION, claim_folder
from identify.estimators._arguments import add_training_arguments
from identify.estimators._settings import ESTIMATORS, TrainingSettings
from identify.fit._data_file import add_data_arguments, read_data
from theory_checks._common.cli import Parser, run_command
from theory_checks._common.files import write_json, write_npz
from theory_checks._common.log import say
from theory_checks._common.options import given_options

LATENTS_FORMAT = 1
_OUTPUTS = ("latents.npz", "model.json", "model.safetensors", "fit.json")


def main() -> None:
    parser = Parser("identify.fit", __doc__)
    add_data_arguments(parser)
    parser.add_argument("--content-dim", type=int, required=True, metavar="N")
    parser.add_argument("--style-dim", type=int, required=True, metavar="N")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR")
    parser.add_argument(
        "--estimator", choices=ESTIMATORS, default="matte-refined", help="(default: matte-refined)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="(default: 0)")
    add_training_arguments(parser)
    arguments = parser.parse_args()
    training = TrainingSettings(**given_options(arguments, TrainingSettings))
    x, u = read_data(arguments)

    from identify.fit._fit import checked_data, fit
    from theory_checks._common.devices import choose_device

    choices = {name: vars(arguments)[name] for name in ("content_dim", "style_dim", "seed")}
    data, labels = checked_data(x, u, **choices)
    choose_device(arguments.device)
    choices["estimator"], folder = arguments.estimator, arguments.out
    digest = hashlib.sha256(data.tobytes() + json.dumps(labels).encode()).hexdigest()
    settings = {"command": "fit", **choices, "training": asdict(training), "data_sha256": digest}
    claim_folder(folder, settings, _OUTPUTS)
    try:
        result = fit(data, labels, **choices, training=training, device=arguments.device)
    except BaseException:
        # A folder that holds no result stays free for a try with other settings.
        if not any((folder / name).exists() for name in _OUTPUTS):
            (folder / DESCRIPTION).unlink()
        raise
    result.model.save(folder)
    write_npz(folder / "latents.npz", {"format": LATENTS_FORMAT, **vars(result.latents)})
    quality = {"reconstruction_error": result.reconstruction_error, "warnings": result.warnings}
    write_json(folder / "fit.json", quality)
    for warning in result.warnings:
        say(f"warning: {warning}")
    print(f"fitted {len(data):,} rows of {data.shape[1]} columns in {len(set(labels))} domain(s)")
    print(f"held-out reconstruction error: {result.reconstruction_error:.4f} of x's variance")
    print(f"latents: {folder / 'latents.npz'}")


if __name__ == "__main__":
    run_command(main)
