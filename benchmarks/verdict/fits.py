"""Fit every case, and store each verdict's evidence beside the true scores."""

import json
import logging
from pathlib import Path
from typing import Any, NamedTuple

from loky import get_reusable_executor

from identify.fit import fit
from identify.score import score_latents
from theory_checks._common.files import write_json

from .cases import CONDITIONS, all_cases, make_data
from .simulators import NEVER_CALIBRATED_ON

DEFAULT = "matte-tangent"
_OTHERS = ("matte-refined", "matte", "sparse-ica", "vae")  # they take turns on every other case


class Job(NamedTuple):
    source: str
    condition: str
    estimator: str
    seed: int

    @property
    def file_name(self) -> str:
        return f"{self.seed}-{self.estimator}.json"


def jobs(first_seed: int, for_calibration: bool) -> list[Job]:
    """Each case has a seed of its own."""
    return [
        Job(source, condition, estimator, first_seed + index)
        for index, (source, condition) in enumerate(all_cases())
        for estimator in ([DEFAULT] if index % 2 else [DEFAULT, _OTHERS[index // 2 % len(_OTHERS)]])
        if not (for_calibration and source in NEVER_CALIBRATED_ON)
    ]


def measure(folder: Path, first_seed: int, for_calibration: bool, workers: int) -> None:
    """Calibration makes no restarts, as their limit is fixed."""
    folder.mkdir(parents=True, exist_ok=True)
    left = [
        job for job in jobs(first_seed, for_calibration) if not (folder / job.file_name).exists()
    ]
    pool = get_reusable_executor(workers, env={"OMP_NUM_THREADS": "1"})
    records = pool.map(run_job, left, [not for_calibration] * len(left))
    for done, (job, record) in enumerate(zip(left, records, strict=True), start=1):
        write_json(folder / job.file_name, record)
        print(f"{done} of {len(left)}: {job.source}, {job.condition}, {job.estimator}", flush=True)


def run_job(job: Job, restart: bool) -> dict[str, Any]:
    logging.getLogger("matte").setLevel(logging.WARNING)
    condition = CONDITIONS[job.condition]
    data, count = make_data(job.source, condition, job.seed), condition.samples
    found = fit(
        data.x[:count],
        data.u[:count],
        content_dim=data.c.shape[1] + condition.told[0],
        style_dim=data.s.shape[1] + condition.told[1],
        estimator=job.estimator,
        seed=job.seed,
        check_sizes=False,
        restart=restart,
    )
    new = found.model.encode(data.x[count:], data.u[count:])
    scores = score_latents(data.c[count:], data.s[count:], new.c, new.s)
    return {
        **job._asdict(),
        "r2": {"content": scores["r2_content"], "style": scores["r2_style"]},
        "reconstruction_error": found.reconstruction_error,
        **found.verdict.to_json(),
    }


def read_records(folder: Path) -> list[dict[str, Any]]:
    return [json.loads(path.read_text()) for path in sorted(folder.glob("[!.]*.json"))]
