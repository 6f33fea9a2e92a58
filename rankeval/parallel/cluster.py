"""Runs a batch on a Dask cluster. Dask schedules it, and repeats it if a worker dies."""

import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from rankeval import __version__
from rankeval.allocator import reusing_memory
from rankeval.errors import ClusterError, without_credentials
from rankeval.parallel.threads import Threads

CONNECT_SECONDS = 5
NO_WORKER_SECONDS = 30


def map_on_cluster[Item, Outcome](
    work: Callable[[Item, Threads], Outcome],
    items: list[Item],
    locations: Sequence[str | None],
    if_killed: Callable[[Item], Outcome],
    cluster: Any,
    threads: Threads,
) -> Iterator[Outcome]:
    """An item with no location is worked on here, since no worker could open it."""
    try:
        import cloudpickle
        import dask
        from distributed import Client, KilledWorker
    except ImportError:
        raise ClusterError("A cluster needs Dask. Install rankeval with its [dask] extra.") from None

    remote = [pickle.dumps(item) for item, location in zip(items, locations) if location is not None]
    with _connected(cluster, Client) as client:
        # A lambda travels whole, so a worker can answer whatever rankeval it has.
        for version in client.run(lambda: import_module("rankeval").__version__, on_error="return").values():
            _require_version(__version__, version)
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
            # As a task's result the work goes to each worker once, and unlike scattered data it survives them.
            sent = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
            futures = client.map(_work_on, remote, work=sent, version=__version__, pure=False)
        try:
            pending = iter(futures)
            for item, location in zip(items, locations):
                try:
                    yield work(item, threads) if location is None else _outcome(next(pending), client)
                except KilledWorker:
                    yield if_killed(item)
        finally:
            for future in (*futures, sent):
                future.release()


def _require_version(ours: str, workers: object) -> None:
    if workers != ours:
        has = f"rankeval {workers}" if isinstance(workers, str) else "no rankeval"
        raise ClusterError(f"A Dask worker has {has}, and this machine has {ours}. Install the same on all.")


def _work_on[Outcome](item: bytes, work: Callable[[Any, Threads], Outcome], version: str) -> Outcome:
    """The item comes pickled, so that Dask does not look inside it for tasks."""
    _require_version(version, __version__)  # This worker may have joined late.
    with reusing_memory(), Threads(1) as threads:
        return work(pickle.loads(item), threads)


@contextmanager
def _connected(cluster: Any, client_class: Any) -> Iterator[Any]:
    if isinstance(cluster, client_class):
        yield cluster
        return
    try:
        client = client_class(cluster, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        address = without_credentials(str(cluster))
        cause = without_credentials(str(error))
        raise ClusterError(f"No Dask scheduler answers at {address}: {cause}. Is dask scheduler running?") from None
    with client:
        yield client


def _outcome(future: Any, client: Any) -> Any:
    last_seen = time.monotonic()
    while True:
        try:
            if _is_ready(future):
                return future.result()
            if client.nthreads():
                last_seen = time.monotonic()
        except (ImportError, AttributeError) as error:
            raise ClusterError(f"The workers need the same rankeval as this machine: {error}.") from None
        except (CancelledError, OSError) as error:
            raise ClusterError(f"The connection to the Dask cluster was lost: {error}") from None
        if time.monotonic() - last_seen > NO_WORKER_SECONDS:
            raise ClusterError(f"The Dask cluster has had no worker for {NO_WORKER_SECONDS} s. Start dask worker.")


def _is_ready(future: Any) -> bool:
    try:
        future.exception(timeout=2)
    except TimeoutError:
        return False
    return True
