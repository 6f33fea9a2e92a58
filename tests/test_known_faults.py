"""The small faulty inputs that are kept beside the public data, each with its right outcome."""

import io
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import cli

# A folder, its command, and then the values of the first measure or the words of the refusal.
SCORED = [
    ("xz-padded", "qrels.xz run.txt -m AP", [0.75]),
    ("zstd-skippable-frame", "qrels.txt runs -m AP", [0.75, 1]),
    ("parquet-parts", "qrels.txt run.parquet -m AP", [0.75]),
    ("score-as-grade", "judged.csv run.txt -m P@1", [0.5]),
    ("several-systems", "qrels.txt all.csv -m RR", [1, 0]),
    ("qrels-among-runs", "data/qrels.json data -m AP", [0.75]),
    ("query-with-space", "judged.csv run.csv -m RR --queries tail.txt", [0.5]),
    ("distances", "qrels.txt run.json -m RR --order distance", [1]),
    ("blank-lines", "qrels.txt run.gz -m AP", [1]),
    ("companions", "qrels.txt runs -m AP", [0.75]),
    ("ntcir-description", "qrels.txt run.txt -m AP", [0.75]),
    ("only-empty-lists", "qrels.txt run.json -m AP", [0]),
    ("false-letter-case", "qrels.txt run.txt -m AP", [0]),
    ("false-prefix", "qrels.txt run.txt -m AP", [0]),
    ("self-hits", "qrels.txt run.txt -m RR", [0.5]),
    ("lists", "qrels.json run.json -m AP", [0.75]),
    ("hits-per-line", "qrels.txt run.jsonl -m AP", [0.75]),
    (
        "golden-set",
        "gold.jsonl gold.jsonl -m AP --qrels-columns query_id=question,doc_id=expected "
        "--run-columns query_id=question,doc_id=found",
        [0.75],
    ),
    ("half-rated", "ratings.csv run.csv -m RR", [0.5]),
    ("users-and-items", "test.csv top.csv -m RR", [0.5]),
    ("chunks", "qrels.txt run.txt -m RR --doc-separator '#'", [0.75]),
    ("records-under-a-key", "gold.json run.json -m AP", [0.25]),
    ("search-engine-judgments", "rank_eval.json run.txt -m RR", [0.75]),
    ("search-engine-judgments", "ratings.json run.txt -m RR", [0.75]),
    ("search-response", "gold.jsonl run.jsonl -m RR --run-columns doc_id=_source.url", [0.5]),
    ("query-as-object", "qrels.txt run.jsonl -m RR", [0.75]),
    ("exclusions-as-records", "qrels.txt run.txt -m RR --exclude examples.jsonl", [1]),
    ("lists-in-cells", "both.csv both.csv -m RR", [0.75]),
    ("ids-in-a-cell", "gold.csv run.json -m RR --list-separator '|'", [0.5]),
    ("grades-as-words", "labels.csv run.txt -m RR --grades E=3,S=2,C=1,I=0", [0.75]),
    ("tied-hits", "gold.jsonl run.jsonl -m RR", [1]),
    ("null-scores", "gold.jsonl run.jsonl -m RR", [1]),
    ("repeated-sources", "gold.jsonl run.jsonl -m Success@2 --duplicates best --chunk-depth 2", [0]),
]
ENDED = [
    ("glob-after-o", "eval qrels.txt -m AP -o runs/a.txt runs/b.txt", 2, "--force"),
    ("over-other-qrels", "eval qrels.txt run.txt -o second.txt", 2, "--force"),
    ("open-quote", "eval qrels.txt run.csv -m AP", 2, "run.csv:2"),
    ("xz-damaged", "eval qrels.xz run.txt -m AP", 2, "damaged"),
    ("error-cells", "eval qrels.xlsx run.txt -m AP", 2, "row 3"),
    ("accuracy", "eval qrels.txt run.txt -m Accuracy@1", 2, "Success@1"),
    ("stray-grade", "eval qrels.txt run.txt -m ERR@10", 2, "max_grade"),
    ("distances", "eval qrels.txt run.json -m RR", 2, "--order"),
    ("accents", "eval qrels.txt run.txt -m RR", 2, "Unicode form"),
    ("documents-in-column-two", "eval qrels.txt run.txt -m AP", 2, "CACM"),
    ("gate-new-queries", "compare qrels.txt new.txt --baseline old.txt -m RR --max-drop 2%", 1, "REGRESSION"),
    ("gate-two-namesakes", "compare qrels.txt new --baseline run.txt -m AP --max-drop 0.01", 2, "run.txt"),
    ("gate-crashed-candidate", "compare qrels.txt new --baseline run.txt -m AP --max-drop 0.01", 2, "crashed.txt"),
    ("gate-on-coverage", "compare qrels.txt new.txt --baseline old.txt --max-drop 2%", 0, "Pass"),
    ("gate-without-percent", "compare qrels.txt run.txt --baseline old.txt -m AP --max-drop 2", 2, "2%"),
    ("validate-topics", "validate qrels.txt run.txt --queries topics.txt --missing error", 1, '"q9" is not a topic'),
    ("one-line-repeated", "eval qrels.txt run.gz -m AP", 2, "run.gz:2"),
    ("long-ids", "eval qrels.txt run.parquet -m AP", 2, "4 KiB"),
    ("zip-version", "eval qrels.txt run.txt new.zip -m AP", 2, "0.7500"),
    ("unknown-columns", "eval votes.csv run.txt -m AP", 2, '"Vote"'),
    ("chunks", "eval qrels.txt run.txt -m RR", 2, "--doc-separator"),
    ("search-response", "eval gold.jsonl run.jsonl -m RR", 2, "doc_id=hits.hits._id"),
    ("topic-and-query", "eval golden.csv run.csv -m RR", 2, "query_id=query"),
    ("keywords-or-source", "eval gold.jsonl run.txt -m RR", 2, "doc_id=expected_source"),
    ("score-or-verdict", "eval judged.csv A.txt -m P@1", 2, "relevance=verdict"),
    ("late-field", "eval late.jsonl.gz run.json.gz -m RR", 2, "one grade for each document"),
    ("late-field", "eval qrels.json.gz runs.jsonl.gz -m RR", 2, "only later records"),
    ("joined-runs", "eval qrels.txt cat.txt -m RR", 2, "run=tag"),
    ("named-like-settings", "compare qrels.json new --baseline old.json -m RR --max-drop 2%", 1, "with_metadata.json"),
    ("empty-system", "compare qrels.txt sys.jsonl --baseline old -m RR --max-drop 2%", 1, "crashed"),
]


@pytest.fixture
def enter(shared, monkeypatch):
    def copy(folder):
        monkeypatch.chdir(shutil.copytree(shared / "faults" / folder, "case", copy_function=shutil.copyfile))
        Path().chmod(0o755)

    return copy


def values(arguments):
    return pd.read_csv(io.StringIO(cli("eval", *shlex.split(arguments), "--format", "csv").stdout)).iloc[:, 1].tolist()


@pytest.mark.parametrize("folder, arguments, expected", SCORED, ids=[case[0] for case in SCORED])
def test_it_is_scored(enter, folder, arguments, expected):
    enter(folder)
    assert values(arguments) == pytest.approx(expected)


@pytest.mark.parametrize("folder, command, status, words", ENDED, ids=[case[0] for case in ENDED])
def test_it_ends_with_its_status_and_changes_no_file(enter, folder, command, status, words):
    enter(folder)
    before = {path: path.read_bytes() for path in Path().rglob("*.*") if path.is_file()}
    assert words in " ".join(cli(*shlex.split(command), status=status).output.split())
    assert before == {path: path.read_bytes() for path in before}


@pytest.mark.parametrize("folder", ["joined-tars", "archive-in-archive"])
def test_no_run_is_lost_in_an_archive(enter, folder):
    enter(folder)
    assert len(values("qrels.txt runs.tar -m AP")) == 2


def test_one_ranking_has_one_compatibility(enter):
    enter("compat-negative-scores")
    above, below = values("qrels.txt runs -m Compat")
    assert above == below


def test_teams_with_more_columns(enter):
    enter("teams-more-columns")
    assert cli("report", "qrels.txt", "runs", "--teams", "teams.csv", "-o", "r.xlsx").stdout.split().count("north") == 2
