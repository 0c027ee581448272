"""Where jobs run: in this process, in others on this machine, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec

from identify.sweep._workers.base import Workers
from identify.sweep._workers.local import local_workers
from theory_checks._common.devices import check_device_name, choose_device
from theory_checks._common.errors import require


@contextmanager
def open_workers(device: str, count: int | None, scheduler: str | None) -> Iterator[Workers]:
    require(count is None or count >= 1, f"workers must be at least 1, not {count}")
    if scheduler is None:
        with closing(local_workers(choose_device(device).type, count)) as workers:
            yield workers
        return
    check_device_name(device)
    require(
        find_spec("distributed"),
        "a scheduler needs the cluster extra: in the repository, run pip install '.[cluster]'",
    )
    from identify.sweep._workers.cluster import Cluster, connect

    with connect(scheduler) as client:
        yield Cluster(client, device, count)
