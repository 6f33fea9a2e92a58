"""What chunks and exclusions add to a plain evaluation."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pytrec_eval
from bench import Bench, Cost, Row, require_close
from workloads import Workload, joined, read_table, write_text


def _expected_ap(work: Workload, rows: pd.DataFrame, excluded: set[tuple[str, str]]) -> float:
    with work.qrels.open() as file:
        judged = pytrec_eval.parse_qrel(file)
    qrels = {
        query: {doc: each for doc, each in docs.items() if (query, doc) not in excluded}
        for query, docs in judged.items()
    }
    qrels = {query: docs for query, docs in qrels.items() if docs}
    run: dict[str, dict[str, float]] = {}
    for query, doc, score in zip(*(rows[name].tolist() for name in ("query_id", "doc_id", "score"))):
        if (query, doc) not in excluded:
            run.setdefault(query, {}).setdefault(doc, score)  # The lines are in order, so the first is the best.
    return float(
        np.mean([each["map"] for each in pytrec_eval.RelevanceEvaluator(qrels, {"map"}).evaluate(run).values()])
    )


def _against_plain(bench: Bench, case: str, plain: Workload, command: str, expected: float) -> Row:
    timed = bench.time({"plain": bench.eval(plain), case: command})
    require_close(pd.read_parquet(bench.report)["AP"].mean(), expected, case)
    return Cost(case, "deep", timed[case], timed["plain"], 1.5)


def steps(bench: Bench) -> Iterator[Row]:
    """Each document has about two chunks in the run, and ten documents of each query are excluded."""
    plain = bench.workloads["deep"]
    table = read_table(plain.runs[0])
    folder = bench.workloads.directory / "chunks"
    folder.mkdir(exist_ok=True)

    rank = table["rank"].to_numpy()
    first_of_query = np.arange(len(rank)) - rank + 1
    documents = table["doc_id"].take(
        first_of_query + np.random.default_rng(0).integers(rank.max() * 2 // 3, size=len(rank))
    )
    chunks = joined(documents.combine_chunks(), "#", rank)
    write_text([table.set_column(2, "doc_id", chunks)], folder / "run.txt")
    expected = _expected_ap(plain, table.set_column(2, "doc_id", documents).to_pandas(), set())
    command = bench.eval(Workload(plain.qrels, folder), "--doc-separator", "#")
    yield _against_plain(bench, "deep as chunks, --doc-separator", plain, command, expected)

    seen = table.filter(rank % 100 == 50)
    write_text([seen], path := bench.workloads.directory / "seen.txt")
    expected = _expected_ap(
        plain, table.to_pandas(), set(zip(seen["query_id"].to_pylist(), seen["doc_id"].to_pylist()))
    )
    yield _against_plain(bench, "deep, --exclude", plain, bench.eval(plain, "--exclude", str(path)), expected)


CASES = (steps,)
