"""However a candidate is worse, and wherever its baseline comes from, the gate does not pass it."""

import json
import random
import tempfile
from contextlib import chdir

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, qrels_text, run_of, run_text, saved

from rankeval.cli.main import main

QUERIES = [f"q{number}" for number in range(11)] + ["avg"]
JUDGMENTS = {query: {"good": 1, "bad": 0} for query in QUERIES}
SAVED = ("parquet", "json", "xlsx", "csv", "tsv", "jsonl")


def as_text(lists):
    return run_text(run_of(**{query: " ".join(docs) for query, docs in lists.items()}))


def as_hits(lists):
    """Equal scores, so that only the list says what came first."""
    records = ({"query_id": query, "hits": [{"id": doc, "score": 1} for doc in docs]} for query, docs in lists.items())
    return "".join(f"{json.dumps(record)}\n" for record in records)


WRITERS = {"txt": as_text, "json": json.dumps, "jsonl": as_hits}
DAMAGES = {
    "reordered": lambda lists, hit: lists | {query: ["bad", "good"] for query in hit},
    "emptied": lambda lists, hit: lists | {query: [] for query in hit},
    "without queries": lambda lists, hit: {query: docs for query, docs in lists.items() if query not in hit},
    "documents renamed": lambda lists, hit: lists | {query: ["GOOD", "BAD"] for query in hit},
    "queries renamed": lambda lists, hit: {query + "x" * (query in hit): docs for query, docs in lists.items()},
}
BREAKS = {
    "cut": lambda text: text[: len(text) // 4],
    "empty": lambda text: "",
    "crashed": lambda text: "Traceback (most recent call last):\nMemoryError\n",
}


def status(*arguments):
    return CliRunner().invoke(main, list(arguments), catch_exceptions=False).exit_code


@settings(max_examples=150)
@given(
    seed=st.integers(0, 999),
    damage=st.sampled_from([*DAMAGES, *BREAKS]),
    form=st.sampled_from(list(WRITERS)),
    name=st.sampled_from(["new", "with_metadata", "config_b", "old", "qrels_v2"]),
    baseline=st.sampled_from(["run", *SAVED]),
    candidates=st.sampled_from(["runs", *SAVED]),
    missing=st.sampled_from([(), ("--missing", "zero"), ("--missing", "skip")]),
    long=st.sampled_from([(), ("--long",)]),
)
def test_a_worse_candidate_never_passes(seed, damage, form, name, baseline, candidates, missing, long):
    chance = random.Random(seed)
    known = chance.sample(QUERIES, chance.randint(6, 12))  # The others were added after the baseline was made.
    best = {query: ["good", "bad"] for query in QUERIES}
    worse = DAMAGES.get(damage, lambda lists, hit: lists)(best, chance.sample(known, chance.randint(1, len(known))))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        saved("qrels", qrels_text(JUDGMENTS))
        saved("main", as_text({query: best[query] for query in known}))
        saved("runs/fine.txt", as_text(best))
        saved(f"runs/{name}.{form}", BREAKS.get(damage, str)(WRITERS[form](worse)))
        gate = ["--max-drop", "2%", "-m", "RR", *missing]
        scoring = ["-m", "RR", "-q", *long, *missing]
        if baseline != "run":
            cli("eval", "qrels", "main", *scoring, "-o", f"main.{baseline}")
        reference = "main" if baseline == "run" else f"main.{baseline}"
        if candidates == "runs":
            assert status("compare", "qrels", "runs", "--baseline", reference, *gate) != 0
        elif status("eval", "qrels", f"runs/{name}.{form}", "runs/fine.txt", *scoring, "-o", f"new.{candidates}") == 0:
            inputs = ["qrels"] if baseline == "run" else ["--scores"]
            assert status("compare", *inputs, f"new.{candidates}", "--baseline", reference, *gate) != 0


@pytest.mark.parametrize("format", SAVED)
def test_the_verdict_is_the_same_from_every_format(format):
    """The baseline knows half the queries. As zeros, the others would hide the fall."""
    saved("qrels", qrels_text(JUDGMENTS))
    runs = {"old": dict.fromkeys(QUERIES[6:], ("good", "bad")), "same": dict.fromkeys(QUERIES, ("good", "bad"))}
    for name, lists in (runs | {"worse": dict.fromkeys(QUERIES, ("bad", "good"))}).items():
        cli("eval", "qrels", saved(name, as_text(lists)), "-m", "RR", "-q", "-o", f"{name}.{format}")
    gate = ["--baseline", f"old.{format}", "--max-drop", "2%"]
    assert "these 6 queries" in " ".join(cli("compare", "--scores", f"worse.{format}", *gate, status=1).stderr.split())
    cli("compare", "--scores", f"same.{format}", *gate)


def test_a_baseline_that_is_kept_as_a_run_outlives_a_corrected_label():
    saved("main", as_text(dict.fromkeys(QUERIES, ("good", "bad"))))
    saved("new", as_text(dict.fromkeys(QUERIES, ("bad", "good"))))
    cli("eval", saved("qrels", qrels_text(JUDGMENTS)), "main", "-m", "RR", "-q", "-o", "main.parquet")
    saved("qrels", qrels_text(JUDGMENTS | {"q0": {"good": 0, "bad": 1}}))
    gate = ["compare", "qrels", "new", "-m", "RR", "--max-drop", "2%", "--baseline"]
    assert "kept as a run" in cli(*gate, "main.parquet", status=2).stderr
    cli(*gate, "main", status=1)
