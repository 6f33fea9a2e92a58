"""Tables with named columns: what each column means, and that no row is lost."""

import gzip
import json
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli, codes, nested, random_inputs, refusal, run_of, saved, value

import rankeval

QRELS = {"q1": {"a": 1}, "q2": {"b": 1}}
RUN = run_of(q1="x a", q2="b y")
ROWS = pd.DataFrame({"query_id": ["q1", "q1", "q2", "q2"], "doc_id": list("xaby"), "score": [2.5, 1.5, 2.5, 1.5]})


def summary(qrels, runs, **options):
    table = rankeval.evaluate(qrels, runs, "RR", **options).summary
    return dict(zip(table["run"], table["RR"]))


def test_any_column_can_be_named():
    run = saved("run.csv", ROWS.set_axis(["Asked, in full", "found", "sim"], axis=1).assign(score=0).to_csv())
    qrels = saved("votes.csv", "Input.topic,Input.item,Vote,label\nq1,a,1,0\nq2,b,1,0\n")
    names = {"query_id": "Input.topic", "doc_id": "input item", "relevance": "vote"}
    pairs = "query_id=Asked, in full,doc_id=found,score=sim"
    assert value(qrels, run, "RR", qrels_columns=names, run_columns=pairs) == 0.75
    assert '"Input.topic"' in refusal(qrels, RUN).message
    assert '"votes"' in refusal(qrels, RUN, qrels_columns=names | {"relevance": "votes"}).message


@pytest.mark.parametrize("pairs", ["query=a", "query_id", "doc_id=a,doc_id=b", "relevance=a", {"doc_id": 1}])
def test_wrong_pairs_of_columns(pairs):
    with pytest.raises(rankeval.UsageError, match="run_columns must be"):
        rankeval.evaluate(QRELS, RUN, run_columns=pairs)


@pytest.mark.parametrize("blank, grade", [("", "1"), (" ", "TRUE")])
def test_a_blank_grade_is_not_judged_yet(blank, grade):
    qrels = saved("sheet.csv", f"question_id,item_id,rating\nq1,x,{blank}\nq1,a,{grade}\n")
    for given in (qrels, pd.DataFrame({"qid": "q1", "docno": ["x", "a"], "relevant": [None, 1]})):
        result = rankeval.evaluate(given, run_of(q1="x a"), ["RR", "Judged@2"])
        assert result.summary.iloc[0, 1:3].tolist() == [0.5, 0.5]
        assert "not-judged-yet" in codes(result.problems)


def test_a_table_may_list_only_the_relevant_documents():
    qrels = saved("gold.csv", "question,answer\nq1,a\nq2,b\n")
    assert value(qrels, RUN, "RR", qrels_columns="query_id=question,doc_id=answer,relevance=") == 0.75
    assert "answer,relevance= " in refusal(qrels, RUN, qrels_columns="query_id=question,doc_id=answer").message


def test_the_fields_of_a_trec_file_cannot_be_renamed():
    assert "no header" in refusal(QRELS, saved("run", "q1 Q0 a 1 1 s\n"), run_columns="score=rank").message


def test_one_table_may_hold_a_run_and_its_grades():
    both = saved("judged.csv", ROWS.assign(relevant=[0, 1, 1, 0]).to_csv(index=False))
    assert value(both, both, "RR") == 0.75


SCORES = {f"q{query}": {f"d{doc}": 20.3 - doc + query / 7 for doc in range(12)} for query in range(3)}


@pytest.mark.parametrize(
    "content",
    [
        ROWS.assign(score=[9.1, 7.4, 8.2, 3.3]).to_csv(index=False),
        ROWS.assign(score=[2, 1, 2, 1], rank=[1, 2, 1, 2]).to_csv(index=False),
        json.dumps(SCORES),
        "q1 x 1 9.5\nq1 a 2 8.5\n",
        "".join(f"q1\td{rank}\t{rank}\n" for rank in range(1, 30)),
    ],
    ids=["CSV", "CSV with ranks", "JSON", "ColBERT", "MS MARCO"],
)
def test_a_run_is_never_taken_for_qrels(content):
    assert "go before the runs" in refusal(saved("file", content), RUN).message


def test_graded_scores_are_read_once_they_are_said_to_be_grades():
    assert refusal(SCORES, RUN).code == "score-as-grade"
    assert len(rankeval.read_qrels(SCORES, qrels_format="json")) == 36
    path = saved("file", ROWS.assign(score=[9.1, 7.4, 8.2, 3.3]).to_csv())
    assert rankeval.read_qrels(path, qrels_columns="relevance=score")["relevance"].max() == 9.1


def test_qrels_are_never_taken_for_a_run():
    qrels = random_inputs(1)[0]
    assert refusal(qrels, qrels).code == "not-a-run"
    assert refusal(qrels, saved("qrels-dev.json", json.dumps(QRELS))).code == "not-a-run"
    assert refusal(qrels, saved("dev.tsv", "query-id\tcorpus-id\tscore\n1\ta\t1\n")).code == "not-a-run"
    assert "--order score" in refusal(qrels, saved("second.json", json.dumps(qrels))).message
    assert value(qrels, "second.json", "nDCG", order="score", no_relevant="skip") == 1


def test_a_relevance_score_could_be_either():
    scores = ROWS.assign(score=[0.93, 0.21, 0.77, 0.05]).rename(columns={"score": "relevance_score"})
    grades = scores.assign(relevance_score=[1, 1, 2, 2])
    assert value(grades, scores, "RR") == 1
    assert refusal(scores, RUN).code == "score-as-grade"
    assert refusal(QRELS, saved("file", grades.to_csv())).code == "grades-as-scores"


def test_an_id_that_starts_like_a_comment():
    text = "query,doc,score\n# made today,,\n# of items,a,1\n"
    assert refusal(QRELS, saved("run", text)).line == 3
    assert len(rankeval.read_run(saved("run", 'query,doc,score\n"# of items",a,1\n'))) == 1


def test_a_table_of_runs_that_only_repeats_itself():
    packed = gzip.compress(b"system,qid,docno,score\n") + gzip.compress(b"A,q1,a,1\n" * 1_000_000) * 1000
    assert refusal(QRELS, saved("run", packed)).code == "duplicate"


def test_the_layout_of_cacm_is_named():
    assert "CACM" in refusal(saved("qrels", "01 1410  0 0\n01 1572  0 0\n"), RUN).message


def systems(column="system"):
    worse = ROWS.assign(score=[2.5, 1.5, 0.5, 1.5])
    return pd.concat([ROWS.assign(**{column: "new"}), worse.assign(**{column: "old"})]).sort_index()


SEVERAL = {
    "CSV": lambda table: saved("all", table.to_csv(index=False)),
    "fields": lambda table: saved("all", table.to_csv(index=False, sep=" ")),
    "Parquet": lambda table: saved("all", table.to_parquet(index=False)),
    "JSON Lines": lambda table: saved("all", table.to_json(orient="records", lines=True)),
    "records": lambda table: table.to_dict("records"),
    "DataFrame": lambda table: table,
    "partitions": lambda table: table.to_parquet("all.parquet", partition_cols=["system"]) or "all.parquet",
    "lists": lambda table: (
        table.sort_values("score", ascending=False).groupby(["system", "query_id"])["doc_id"].agg(list).reset_index()
    ),
}


@pytest.mark.parametrize("form", SEVERAL)
@pytest.mark.parametrize("block_size", [40, 1 << 20])
def test_a_table_with_a_column_of_systems_is_several_runs(form, block_size):
    assert summary(QRELS, SEVERAL[form](systems()), block_size=block_size) == {"new": 0.75, "old": 0.5}


def test_the_runs_of_a_table_keep_their_lines_and_names():
    path = saved("runs/all.csv", systems("Run").to_csv(index=False))
    assert summary(QRELS, "runs") == {"all.csv/new": 0.75, "all.csv/old": 0.5}
    assert nested(rankeval.read_run(path, subset="new")) == nested(ROWS)
    with pytest.raises(rankeval.InputError, match="subset"):
        rankeval.read_run(path)
    saved(path, path.read_text(encoding="utf-8") + "q2,y,0.1,old\n")
    result = rankeval.evaluate(QRELS, path, "RR", errors="collect")
    assert result.summary["run"].tolist() == ["new"]
    assert result.problems[["run", "code", "line"]].to_numpy().tolist() == [["old", "duplicate", 10]]


def test_an_update_never_takes_one_run_of_a_table_for_another():
    files = saved("qrels", "q1 0 a 1\nq2 0 b 1\n"), saved("all.csv", systems().to_csv(index=False))
    arguments = ["eval", *files, "-m", "RR", "--update", "-o", "scores.parquet"]
    cli(*arguments)
    assert "reused 2" in cli(*arguments).stderr
    assert pd.read_parquet("scores.parquet").groupby("run")["RR"].mean().to_dict() == {"new": 0.75, "old": 0.5}


def test_a_column_that_may_name_systems_must_be_settled():
    assert "--run-columns run=model" in refusal(QRELS, systems("model")).message
    assert summary(QRELS, systems("model"), run_columns="run=model") == {"new": 0.75, "old": 0.5}
    assert summary(QRELS, ROWS.assign(model=list("ABAB")), run_columns="run=") == {"run": 0.75}
    assert summary(QRELS, ROWS.assign(run_id=list("AABB"))) == {"run": 0.75}
    assert summary(QRELS, ROWS.assign(system="only")) == {"run": 0.75}


@pytest.mark.parametrize("block_size", [16, 1 << 20])
@pytest.mark.parametrize("titles", [('"Heroes', "two", "three"), ('"Heroes', "two", '"Low'), ('"Heroes', '12"', "x")])
def test_an_open_quotation_mark_swallows_no_row(titles, block_size):
    run = saved("run.csv", "query_id,doc_id,score,title\nq1,x,2,{}\nq1,a,1,{}\nq2,b,1,{}\n".format(*titles))
    problem = refusal(QRELS, run, block_size=block_size)
    assert (problem.code, problem.line) == ("open-quote", 2)


@pytest.mark.parametrize("block_size", [16, 1 << 20])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_cells_may_hold_line_breaks_and_quotation_marks(separator, block_size):
    text = ROWS.assign(text=["two\nlines, here", 'a 12" disc', "a\ttab", '"Heroes"']).to_csv(index=False, sep=separator)
    text = text.replace("\r\n", "\n")
    assert value(QRELS, saved("run", text), "RR", block_size=block_size) == 0.75
    bad_row = separator.join(["q2", "z", "high", ""])
    assert refusal(QRELS, saved("run", text + bad_row), block_size=block_size).line == 7


@pytest.mark.parametrize("separator", [",", "\t"])
def test_quotation_marks_that_open_no_cell_are_text(separator):
    text = 'query_id,doc_id,title,score\nq1,x,a 12" disc,2\nq1,a,"Heroes" live,1\nq2,b,5" nails,1\n'
    assert value(QRELS, saved("run", text.replace(",", separator)), "RR") == 0.75


@pytest.mark.parametrize("decimal_comma", [False, True])
def test_ids_come_back_from_a_sheet_unchanged(decimal_comma):
    docs = ["=1+1", "'=1+1", "-5", "'-5", "@a", "007", "'007", "'a", "1e5", "a;b"]
    rankeval.pool(run_of(q=" ".join(docs)), depth=20, output="sheet.csv", decimal_comma=decimal_comma)
    separator = ";" if decimal_comma else ","
    sheet = pd.read_csv("sheet.csv", sep=separator, dtype=str)
    sheet.assign(relevance="1").to_csv("sheet.csv", sep=separator, index=False)
    assert sorted(rankeval.read_qrels("sheet.csv")["doc_id"]) == sorted(docs)


def workbook(*rows, **cells):
    book = openpyxl.Workbook()
    for row in (["query_id", "doc_id", "relevance"], ["q1", "a", 1], *rows):
        book.active.append(row)
    for place, cell in cells.items():
        book.active[place] = cell
    book.create_sheet("notes")["XFD1048576"] = "far away"
    book.save("qrels.xlsx")
    return "qrels.xlsx"


@pytest.mark.parametrize("row", [["#REF!"] * 3, ["q2", "b", "#N/A"], ["q2", "b", "=1+0"]])
def test_a_cell_without_a_value_is_not_a_blank(row):
    problem = refusal(workbook(row), RUN)
    assert (problem.code, problem.line) == ("error-cell", 3)


@pytest.mark.filterwarnings("error::DeprecationWarning")
def test_only_the_table_in_a_workbook_matters():
    assert value(workbook(["q2", "b", 1, "#N/A"]), RUN, "RR") == 0.75


def test_workbooks_that_would_fill_the_memory():
    assert "16,777,216 cells" in refusal(workbook(CL1048576="stray"), RUN).message
    with zipfile.ZipFile(workbook(), "a", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/padding.xml", bytes(40 << 20))
    assert "200 times" in refusal("qrels.xlsx", RUN).message


def test_a_long_id_in_parquet_is_refused_before_it_is_repeated():
    docs = pa.DictionaryArray.from_arrays(pa.array([0] * 60_000), ["x" * 100_000])
    pq.write_table(
        pa.table({"query_id": docs.indices, "doc_id": docs, "score": docs.indices}), "run", store_schema=False
    )
    assert "4 KiB" in refusal(QRELS, "run").message
