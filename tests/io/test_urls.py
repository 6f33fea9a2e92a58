"""Real S3 and HTTP servers, on loopback."""

import functools
import gzip
import http.server
import io
import json
import threading
from collections import Counter
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from support import BM25, QRELS, RUNS, SAMPLE, cli, process, value

import rankeval

SECRET = "very-secret"
REQUESTED = Counter()


@pytest.fixture
def s3(monkeypatch):
    boto3 = pytest.importorskip("boto3")
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://{}:{}".format(*server.get_host_and_port()))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    client = boto3.client("s3")
    client.create_bucket(Bucket="track")
    client.put_object(Bucket="track", Key="qrels", Body=QRELS.read_bytes())
    for path in RUNS.iterdir():
        client.put_object(Bucket="track", Key=f"runs/{path.name}.gz", Body=gzip.compress(path.read_bytes()))
    yield client
    server.stop()


def test_qrels_runs_and_report_on_s3(s3):
    arguments = ["eval", "s3://track/qrels", "s3://track/runs", "-q", "--update", "-o", "s3://track/scores.parquet"]
    assert "reused 0" in process(*arguments).stderr
    assert "reused 6" in process(*arguments).stderr
    stored = s3.get_object(Bucket="track", Key="scores.parquet")["Body"].read()
    pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(stored)), rankeval.evaluate(QRELS, RUNS).per_query)
    assert SECRET.encode() not in stored


def test_two_colons_in_a_key_are_only_text(s3):
    s3.put_object(Bucket="track", Key="a::b/model::v2", Body=BM25.read_bytes())
    for run in ("s3://track/a::b/model::v2", "s3://track/a::b"):
        process("eval", QRELS, run, "-m", "AP", "-o", "s3://track/out::v2", "--format", "csv")
        stored = pd.read_csv(s3.get_object(Bucket="track", Key="out::v2")["Body"])
        assert stored["AP"].item() == pytest.approx(value(QRELS, BM25, "AP"))


def test_faults_on_s3(s3):
    assert "s3://track/absent: cannot be read" in process("eval", QRELS, "s3://track/absent", status=2).stderr
    assert "cannot be written" in process("eval", QRELS, BM25, "-o", "s3://absent/scores.csv", status=2).stderr
    overwrite = process("eval", "s3://track/qrels", BM25, "-o", "s3://track/qrels", "--format", "csv", status=2)
    assert "one of the inputs" in overwrite.stderr


@contextmanager
def listening(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://user:{SECRET}@127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving(directory):
    return listening(functools.partial(http.server.SimpleHTTPRequestHandler, directory=directory))


@pytest.fixture
def site():
    with serving(SAMPLE) as url:
        yield url


def test_credentials_are_in_no_message_and_no_provenance(site):
    urls = [f"{site}/{path}?token={SECRET}" for path in ("qrels.txt", "runs/bm25.txt", "absent")]
    done = process("eval", *urls, "--format", "json", status=2)
    assert SECRET not in done.stdout + done.stderr
    assert json.loads(done.stdout)["rows"] == rankeval.evaluate(QRELS, BM25).summary.to_dict("records")


class Awkward(http.server.BaseHTTPRequestHandler):
    """Answers with the run, in the way that the path names."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        way = self.path.strip("/").partition("?")[0]
        body = BM25.read_bytes()
        REQUESTED[way] += 1
        if way.isdigit():
            return self.send_error(int(way))
        if way == "long":
            body += b"".join(b"0 Q0 d%d 1 -%d bm25\n" % (row, row) for row in range(100_000))
        self.send_response(503 if way == "busy" and REQUESTED[way] < 3 else 200)
        self.send_header("Retry-After", str(int(REQUESTED[way] == 1)))
        self.send_header("Connection", "close")
        if way == "gzip":
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        if "chunked" in way:
            body = b"".join(b"%x\r\n%b\r\n" % (len(line), line) for line in [*body.splitlines(keepends=True), b""])
            self.send_header("Transfer-Encoding", "chunked")
        else:
            self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: body.index(b"\n", 9000) + 1] if "cut" in way else body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def awkward():
    REQUESTED.clear()
    with listening(Awkward) as url:
        yield lambda way: f"{url}/{way}?token={SECRET}"


@pytest.mark.parametrize("way", ["plain", "chunked", "gzip"])
def test_any_server_will_do(awkward, way):
    assert value(QRELS, awkward(way), "AP") == value(QRELS, BM25, "AP")


@pytest.mark.parametrize("way, requests", [("plain", 1), ("long", 1), ("busy", 3)])
def test_a_run_is_requested_again_only_while_the_server_is_busy(awkward, way, requests):
    assert value(QRELS, awkward(way), "AP", check=way == "plain") == value(QRELS, BM25, "AP")
    assert {way: requests} == REQUESTED


@pytest.mark.parametrize("way", ["401", "403", "404", "503", "cut", "cut-chunked"])
def test_a_fault_of_the_server_is_named_and_costs_the_other_runs_nothing(awkward, way):
    done = cli("eval", QRELS, awkward(way), BM25, status=2)
    assert (f"answered {way}" if way.isdigit() else "cannot be read") in done.stderr
    assert "bm25" in done.stdout
    assert SECRET not in done.output


def test_a_large_parquet_file_from_a_server_that_has_no_ranges(tmp_path):
    scores = np.random.default_rng(0).random(900_000)
    pd.DataFrame({"query_id": np.arange(900_000) // 100, "doc_id": range(900_000), "score": scores}).to_parquet("run")
    with serving(tmp_path) as url:
        assert rankeval.read_run(f"{url}/run")["score"].tolist() == scores.tolist()
