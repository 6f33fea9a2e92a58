"""A real Dask cluster, on loopback."""

import os
import signal
import socket

import pandas as pd
import pytest
from distributed import Client, LocalCluster
from support import BM25, QRELS, RUNS, cli, saved, with_cluster

import rankeval

pytestmark = with_cluster


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        yield client


def test_a_cluster_gives_the_local_table_and_messages(client):
    arguments = ["eval", QRELS, RUNS, saved("broken", "101 Q0 a\n"), "-q", "--check", "--format", "csv"]
    remote, local = cli(*arguments, "--scheduler", client.scheduler.address, status=2), cli(*arguments, status=2)
    assert (remote.stdout, remote.stderr) == (local.stdout, local.stderr)


def test_files_are_scored_by_the_workers_and_data_in_memory_here(client):
    rankeval.measure("Process")(lambda ranking: ranking.length * 0 + os.getpid())
    runs = {"file": BM25, "memory": rankeval.read_run(BM25)}
    remote, local = rankeval.evaluate(rankeval.read_qrels(QRELS), runs, "Process", executor=client).summary["Process"]
    assert remote in client.run(os.getpid).values()
    assert local == os.getpid()


def test_validate_and_report_run_there_too(client):
    pd.testing.assert_frame_equal(rankeval.validate(QRELS, RUNS, executor=client), rankeval.validate(QRELS, RUNS))
    assert rankeval.report(QRELS, RUNS, executor=client).coverage.equals(rankeval.report(QRELS, RUNS).coverage)


def test_a_worker_that_is_killed_part_way(client):
    runs = {f"{path.name}{copy}": path for copy in range(40) for path in RUNS.iterdir()}
    victims = [min(client.run(os.getpid).values())]

    def kill_once(done, total):
        if done > 2 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    result = rankeval.evaluate(QRELS, runs, executor=client, progress=kill_once)
    assert not victims
    pd.testing.assert_frame_equal(result.per_query, rankeval.evaluate(QRELS, runs).per_query, check_exact=True)


def test_an_unreachable_scheduler():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        assert "No Dask scheduler answers" in cli("eval", QRELS, BM25, "--scheduler", address, status=2).stderr


def test_a_worker_with_another_version_is_an_error(client):
    def set_version(version):
        import rankeval

        rankeval.__version__ = version

    one_worker = list(client.nthreads())[:1]
    client.run(set_version, "0.0.1", workers=one_worker)
    try:
        with pytest.raises(rankeval.ClusterError, match=r"has rankeval 0\.0\.1"):
            rankeval.evaluate(QRELS, RUNS, executor=client)
    finally:
        client.run(set_version, rankeval.__version__, workers=one_worker)
