"""Small inputs, and ways to call the command line."""

import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import rankeval
from rankeval.cli.main import main

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data" / "sample"
QRELS, RUNS = SAMPLE / "qrels.txt", SAMPLE / "runs"
BM25, DENSE = RUNS / "bm25.txt", RUNS / "dense.txt"
PROGRAM = [sys.executable, "-m", "rankeval"]
IR_MEASURES = [sys.executable, ROOT / "scripts" / "benchmark" / "mended_ir_measures.py"]


def cli(*arguments, status=0, input=None):
    """Any traceback fails the test."""
    done = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert done.exit_code == status, done.output
    return done


def process(*arguments, status=0, **how):
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "timeout": 120} | how
    done = subprocess.run([*PROGRAM, *map(str, arguments)], **how)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


with_cluster = pytest.mark.skipif(sys.platform == "win32", reason="under Wine, Dask hangs while it sets its clock")


def posix_only(reason):
    return pytest.mark.skipif(sys.platform == "win32", reason=f"Windows has no {reason}")


def saved(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def flags(*measures):
    return [word for measure in measures for word in ("-m", measure)]


def run_of(**queries):
    """Each query's documents, best first."""
    return {query: {doc: -float(rank) for rank, doc in enumerate(docs.split())} for query, docs in queries.items()}


def graded(*grades):
    """Qrels and a run whose documents have these grades in rank order."""
    docs = [f"d{rank}" for rank in range(1, len(grades) + 1)]
    return {"q": dict(zip(docs, grades))}, run_of(q=" ".join(docs))


def nested(table):
    return {query: dict(rows.iloc[:, 1:].to_numpy().tolist()) for query, rows in table.groupby("query_id")}


def value(qrels, run, measure, **options):
    return rankeval.evaluate(qrels, run, [measure], **options).summary.iloc[0, 1]


def by_query(qrels, run, measure, **options):
    table = rankeval.evaluate(qrels, run, [measure], **options).per_query
    return dict(zip(table["query_id"], table.iloc[:, 2]))


def qrels_text(qrels):
    return "".join(f"{query} 0 {doc} {grade}\n" for query, docs in qrels.items() for doc, grade in docs.items())


def run_text(run):
    return "".join(
        f"{query} Q0 {doc} {rank} {score!r} tag\n"
        for query, docs in run.items()
        for rank, (doc, score) in enumerate(docs.items(), 1)
    )


def random_inputs(seed, ties=True, missing=True, grades=(-1, 0, 0, 0, 1, 1, 2, 3)):
    """With unjudged documents and short lists; and by default with ties, negative grades and missing queries."""
    chance, qrels, run = random.Random(seed), {}, {}
    docs = [f"doc{number}" for number in range(45)]
    for query in map(str, range(1, 26)):
        first, *others = chance.sample(docs, chance.randint(2, 30))
        qrels[query] = {first: 0} | {doc: chance.choice(grades) for doc in others}
        retrieved = chance.sample(docs, chance.randint(1, 40))
        scores = [chance.randint(-3, 8) / 2 for _ in retrieved] if ties else chance.sample(range(999), len(retrieved))
        if not missing or chance.random() > 0.1:
            run[query] = dict(zip(retrieved, map(float, scores)))
    return qrels, run | ({"9999": {"doc1": 1.0}} if missing else {})


def refusal(qrels, run, measures="AP", **options):
    with pytest.raises(rankeval.InputError) as caught:
        rankeval.evaluate(qrels, run, measures, **options)
    return caught.value.problem


def codes(table):
    return set(table["code"])
