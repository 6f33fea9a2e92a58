"""Real S3 and HTTP servers, on loopback."""

import functools
import gzip
import http.server
import io
import json
import threading

import boto3
import pandas as pd
import pytest
from moto.server import ThreadedMotoServer
from support import BM25, QRELS, RUNS, SAMPLE, process

import rankeval

SECRET = "very-secret"


@pytest.fixture
def s3(monkeypatch):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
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


def test_faults_on_s3(s3):
    assert "s3://track/absent: cannot be read" in process("eval", QRELS, "s3://track/absent", status=2).stderr
    assert "cannot be written" in process("eval", QRELS, BM25, "-o", "s3://absent/scores.csv", status=2).stderr
    overwrite = process("eval", "s3://track/qrels", BM25, "-o", "s3://track/qrels", "--format", "csv", status=2)
    assert "one of the inputs" in overwrite.stderr


@pytest.fixture
def site():
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=SAMPLE)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://user:{SECRET}@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_credentials_are_in_no_message_and_no_provenance(site):
    urls = [f"{site}/{path}?token={SECRET}" for path in ("qrels.txt", "runs/bm25.txt", "absent")]
    done = process("eval", *urls, "--format", "json", status=2)
    assert SECRET not in done.stdout + done.stderr
    assert json.loads(done.stdout)["rows"] == rankeval.evaluate(QRELS, BM25).summary.to_dict("records")
