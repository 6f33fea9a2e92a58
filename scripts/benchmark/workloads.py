"""Seeded qrels and runs in the shapes that people evaluate. Each is generated once and then reused."""

import gzip
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

Ids = Callable[[np.ndarray], pa.Array]
SOURCES = np.array(["FBIS3-", "FBIS4-", "FT921-", "FT943-", "LA010189-", "LA122790-", "FR940602-1-"])
QUERIES_AT_ONCE = 2000


@dataclass(frozen=True)
class Workload:
    qrels: Path
    folder: Path

    @property
    def runs(self) -> list[Path]:
        return sorted(self.folder.iterdir())


def joined(*parts: object) -> pa.Array:
    arrays = [part if isinstance(part, str) else pa.array(part).cast(pa.string()) for part in parts]
    return pc.binary_join_element_wise(*arrays, "")


def numeric_ids(numbers: np.ndarray) -> pa.Array:
    return joined(numbers)


def newswire_ids(numbers: np.ndarray) -> pa.Array:
    return joined(SOURCES[numbers % len(SOURCES)], numbers // len(SOURCES))


def long_ids(numbers: np.ndarray) -> pa.Array:
    return joined("msmarco_v2.1_doc_segmented_train_part", numbers + 10_000_000)


def uneven_ids(numbers: np.ndarray) -> pa.Array:
    """Like page titles: most are short, and one in a hundred has hundreds of bytes."""
    repeats = np.where(numbers % 100 == 0, numbers % 41 + 5, numbers % 3)
    return joined(pc.binary_repeat("Some_title", pa.array(repeats)), numbers)


def distinct_documents(random: np.random.Generator, queries: int, each: int, collection: int) -> np.ndarray:
    step = collection // each
    return random.permuted(np.arange(each) * step + random.integers(step, size=(queries, each)), axis=1)


def run_table(query_ids: np.ndarray, documents: np.ndarray, scores: np.ndarray, ids: Ids, tag: str) -> pa.Table:
    size, depth = documents.size, documents.shape[1]
    columns = {
        "query_id": query_ids.repeat(depth),
        "iteration": pa.repeat("Q0", size),
        "doc_id": ids(documents.ravel()),
        "rank": np.tile(np.arange(1, depth + 1), len(query_ids)),
        "score": -np.sort(-scores, axis=1).ravel(),
        "tag": pa.repeat(tag, size),
    }
    return pa.table(columns)


def qrels_table(query_ids: np.ndarray, documents: np.ndarray, grades: np.ndarray, ids: Ids) -> pa.Table:
    return pa.table([query_ids, np.zeros_like(grades), ids(documents), grades], ["query", "iteration", "doc", "grade"])


def write_text(tables: Iterable[pa.Table], path: Path, delimiter: str = " ") -> None:
    with path.open("wb") as file:
        for table in tables:
            options = csv.WriteOptions(include_header=False, delimiter=delimiter, quoting_style="none")
            csv.write_csv(table, file, options)


def campaign(
    into: Workload,
    random: np.random.Generator,
    runs: int = 102,
    queries: int = 100,
    depth: int = 1000,
    returned: int | None = None,
    judged: int | None = None,
    shares: tuple[float, ...] = (0.953, 0.035, 0.012),
) -> None:
    """Pooled judgments of 45% of each run. Scores have from 1 to 15 decimals, so many runs are full of ties."""
    judged = judged or depth * 129 // 100
    query_ids = np.arange(301, 301 + queries)
    documents = distinct_documents(random, queries, depth * 4, 528_000)
    grades = random.choice(3, (queries, judged), p=shares)
    order = documents[:, :judged].argsort(axis=1)
    pool = [np.take_along_axis(each, order, 1).ravel() for each in (documents, grades)]
    write_text([qrels_table(query_ids.repeat(judged), *pool, newswire_ids)], into.qrels)
    appeal = np.zeros(documents.shape)
    appeal[:, :judged] = 0.45 + 0.6 * grades
    for number in range(runs):
        chosen = (-appeal - random.normal(size=appeal.shape)).argsort(axis=1)[:, : returned or depth]
        scores = random.gamma(2, 4, chosen.shape).round([15, 6, 4, 1, 6, 15, 2, 4][number % 8])
        table = run_table(query_ids, np.take_along_axis(documents, chosen, 1), scores, newswire_ids, f"system{number}")
        write_text([table], into.folder / f"run{number:05}.txt", "\t")


def sparse(
    into: Workload,
    random: np.random.Generator,
    queries: int = 6980,
    depth: int = 1000,
    judged: float = 1.07,
    ids: Ids = numeric_ids,
    change: Callable[[pa.Table], pa.Table] | None = None,
) -> None:
    """One run, and a few relevant documents for each query, most of them retrieved."""
    qrels, at_once = [], max(1, QUERIES_AT_ONCE * 1000 // depth)
    every_query = random.choice(max(1_200_000, 2 * queries), queries, replace=False)

    def tables() -> Iterator[pa.Table]:
        for query_ids in np.split(every_query, range(at_once, queries, at_once)):
            documents = distinct_documents(random, len(query_ids), depth + 5, 8_841_823)
            owner = np.arange(len(query_ids)).repeat(1 + random.poisson(judged - 1, len(query_ids)))
            places = (random.random(len(owner)) ** (3 if depth > 100 else 1) * (depth + 5)).astype(int)
            owner, places = np.unique([owner, places], axis=1)
            qrels.append(qrels_table(query_ids[owner], documents[owner, places], np.ones_like(owner), ids))
            scores = random.gamma(4, 3, (len(query_ids), depth)).round(6)
            yield run_table(query_ids, documents[:, :depth], scores, ids, "retriever")

    write_text(tables() if change is None else [change(pa.concat_tables(tables()))], into.folder / "run.txt")
    write_text(qrels, into.qrels)


def shuffled(table: pa.Table) -> pa.Table:
    return table.take(np.random.default_rng(0).permutation(len(table)))


def constant(table: pa.Table) -> pa.Table:
    return table.set_column(4, "score", pa.repeat("1.0", len(table)))


def read_table(path: Path) -> pa.Table:
    names = ["query_id", "iteration", "doc_id", "rank", "score", "tag"]
    with path.open() as file:
        delimiter = "\t" if "\t" in file.readline() else " "
    types = csv.ConvertOptions(column_types={"query_id": pa.string(), "doc_id": pa.string()})
    return csv.read_csv(path, csv.ReadOptions(column_names=names), csv.ParseOptions(delimiter=delimiter), types)


def nested(table: pa.Table, value: str) -> dict[str, dict[str, float]]:
    queries: dict[str, dict[str, float]] = {}
    for query_id, doc_id, number in zip(*(table[name].to_pylist() for name in ("query_id", "doc_id", value))):
        queries.setdefault(query_id, {})[doc_id] = number
    return queries


def _rows(path: Path) -> pd.DataFrame:
    return read_table(path).select(["query_id", "doc_id", "score"]).to_pandas()


CONVERSIONS: dict[str, Callable[[Path, Path], object]] = {
    "gz": lambda old, new: new.write_bytes(gzip.compress(old.read_bytes(), 6)),
    "parquet": lambda old, new: pq.write_table(read_table(old).select(["query_id", "doc_id", "score"]), new),
    "json": lambda old, new: new.write_text(json.dumps(nested(read_table(old), "score"))),
    "jsonl": lambda old, new: _rows(old).to_json(new, orient="records", lines=True, double_precision=6),
    "rows": lambda old, new: _rows(old).to_csv(new, index=False),
    "crlf": lambda old, new: new.write_bytes(old.read_bytes().replace(b"\n", b"\r\n")),
    "padded": lambda old, new: new.write_bytes(old.read_bytes().replace(b" Q0 ", b"   Q0  ").replace(b" r", b"\t r")),
}

SHAPES: dict[str, tuple[Callable[..., None], dict[str, object]]] = {
    "campaign": (campaign, {}),
    "campaign-17": (campaign, {"runs": 17}),
    "campaign-x10": (campaign, {"runs": 1020}),
    "single": (campaign, {"runs": 1}),
    "small": (campaign, {"runs": 10_000, "queries": 50, "depth": 100}),
    "tiny": (campaign, {"runs": 1, "queries": 50, "depth": 100}),
    "round": (campaign, {"runs": 143, "queries": 30, "judged": 290, "shares": (0.73, 0.13, 0.14)}),
    "crowd": (campaign, {"runs": 1000, "queries": 50, "depth": 100}),
    "deep": (sparse, {}),
    "deep-x10": (sparse, {"queries": 69_800}),
    "deep-700k": (sparse, {"queries": 700}),
    "neighbours": (sparse, {"queries": 10_000, "depth": 100}),
    "wide": (sparse, {"queries": 200_000, "depth": 20, "judged": 4.7}),
    "long-ids": (sparse, {"queries": 3000, "ids": long_ids}),
    "uneven-ids": (sparse, {"queries": 3000, "ids": uneven_ids}),
    "deep-3m": (sparse, {"queries": 3000}),
    "shuffled-3m": (sparse, {"queries": 3000, "change": shuffled}),
    "long-query": (sparse, {"queries": 1, "depth": 3_000_000, "judged": 100}),
    "large-qrels": (campaign, {"runs": 1, "queries": 2400, "returned": 10}),
    "constant": (sparse, {"queries": 3000, "change": constant}),
}


@dataclass(frozen=True)
class Workloads:
    """A name is a shape, or a shape and a conversion such as `campaign.gz`."""

    directory: Path
    seed: int

    def __getitem__(self, name: str) -> Workload:
        place = self.directory / f"{name}-seed{self.seed}"
        if not place.exists():
            draft = self.directory / "draft"
            shutil.rmtree(draft, ignore_errors=True)
            shape, _, conversion = name.partition(".")
            original = self[shape] if conversion else None
            (draft / "runs").mkdir(parents=True)
            if original:
                shutil.copy(original.qrels, draft)
                for run in original.runs:
                    CONVERSIONS[conversion](run, draft / "runs" / f"{run.name}.{conversion}")
            else:
                generate, settings = SHAPES[shape]
                generate(Workload(draft / "qrels.txt", draft / "runs"), np.random.default_rng(self.seed), **settings)
            draft.rename(place)
            os.sync()  # Writing back must not compete with the first timing.
        return Workload(place / "qrels.txt", place / "runs")
