"""Runs the per-run job on a Dask cluster. Dask schedules it, and repeats it if a worker dies."""

import pickle
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from rankeval.errors import ClusterError, Problem, without_credentials
from rankeval.readers.sources import Source
from rankeval.scoring import RunScores, Work
from rankeval.threads import Threads

CONNECT_SECONDS = 5
NO_WORKER_SECONDS = 30


def map_on_cluster(work: Work, sources: list[Source], cluster: Any, threads: Threads) -> Iterator[RunScores]:
    """Pipes, members of archives and data in memory are scored here, since no worker can open them."""
    try:
        import cloudpickle
        from distributed import Client
    except ImportError:
        raise ClusterError("A cluster needs Dask. Install rankeval with its [dask] extra.") from None

    remote = [source for source in sources if source.location is not None]
    with _connected(cluster, Client) as client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        # As a task's result the job goes to each worker once, and unlike scattered data it survives them.
        job = client.submit(pickle.loads, cloudpickle.dumps(work), pure=False)
        futures = client.map(_score, list(map(pickle.dumps, remote)), work=job, pure=False)
        try:
            pending = iter(futures)
            for source in sources:
                yield work(source, threads) if source.location is None else _outcome(next(pending), source, client)
        finally:
            for future in (*futures, job):
                future.release()


def _score(source: bytes, work: Work) -> RunScores:
    """The source comes pickled, so that Dask does not look inside it for tasks."""
    with Threads(1) as threads:
        return work(pickle.loads(source), threads)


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


def _outcome(future: Any, source: Source, client: Any) -> RunScores:
    from distributed import KilledWorker

    last_seen = time.monotonic()
    while True:
        try:
            if _is_ready(future):
                return future.result()
            if client.nthreads():
                last_seen = time.monotonic()
        except KilledWorker:
            message = "every worker that tried this run died. They may need more memory."
            return RunScores(
                source.name, source.label, [Problem("error", "killed", message, source.name, source.label)]
            )
        except ImportError as error:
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
