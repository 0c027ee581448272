"""Jobs on dask.distributed. A job carries all that it needs, so workers need no shared disk."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError

from distributed import Client, KilledWorker, as_completed

from identify.sweep._workers import T, run_alone
from theory_checks._common.errors import InputError, require
from theory_checks._common.log import say

_SECONDS_TO_CONNECT = 10


def connect(address: str) -> Client:
    require(address.strip(), "the scheduler's address is empty")  # Dask would start its own
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address} ({error})") from None


class Cluster:
    """`device` is each worker's to resolve. Dask gives a dead worker's jobs to another."""

    def __init__(self, client: Client, device: str, count: int | None) -> None:
        self._client, self.device = client, device
        if not client.nthreads():
            say("waiting for a worker to join the scheduler")
            client.wait_for_workers(1)
        self.count = count or len(client.nthreads()) or 1

    def run(self, jobs: Sequence[Callable[[], T]]) -> Iterator[T]:
        submit = self._client.submit
        futures = [submit(run_alone, job, pure=False, priority=-n) for n, job in enumerate(jobs)]
        try:
            for future in as_completed(futures, loop=self._client.loop):
                yield future.result()
                future.release()
        except KilledWorker:
            raise InputError(
                "one job outlived several workers; they may lack memory, or this package. "
                "Finished runs are kept"
            ) from None
        except CancelledError:
            raise InputError("the scheduler was lost; finished runs are kept") from None
