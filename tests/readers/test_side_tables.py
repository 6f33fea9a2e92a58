"""Lists of ids, and tables about queries, documents and runs, as people save them."""

import gzip
import json

import pandas as pd
import pytest
from support import cli, refusal, run_of, saved, value

import rankeval

QRELS = {"phone": {"a": 1}, "phone case": {"b": 1}, "007": {"c": 1}}
RUN = run_of(**{"phone": "a", "phone case": "x b", "007": "x y z c"})
INFO = pd.DataFrame({"query_id": list(QRELS), "kind": ["head", "tail", "tail"], "traffic": [1500.5, 0.25, 3]})


def written(name, write):
    write(name)
    return name


@pytest.mark.parametrize(
    "content",
    [
        "phone case\n007\n",
        "\ufeff# the tail\r\nphone case  \r\n\r\n007",
        "Query ID\nphone case\n007\n",
        '"phone case"\n"007"\n',
        "phone case\ta cover\n007\ta spy\n",
        "phone case,a cover\n007,a spy\n",
        "The tail;\n\nkind;qid\ntail;phone case\n;\ntail;007\n",
        "id,query\n1,phone case\n2,007\n",
        '{"_id": "phone case", "text": "a cover"}\n{"_id": "007"}\n',
        '["phone case", "007"]',
        "phone case\n007\n".encode("utf-16"),
        gzip.compress(b"phone case\n007\n"),
        INFO[1:].to_parquet(),
    ],
    ids=range(13),
)
def test_a_listed_id_may_hold_a_space(content):
    assert value(QRELS, RUN, "RR", queries=saved("list", content)) == (1 / 2 + 1 / 4) / 2


@pytest.mark.parametrize("content", ["phone a thing, to call\n007\n", "phone 0 a 1\nphone 0 b 1\n007 0 c 1\n"])
def test_the_first_field_is_the_id_if_the_whole_line_is_none(content):
    assert value(QRELS, RUN, "RR", queries=saved("list", content)) == (1 + 1 / 4) / 2


def test_ids_in_memory():
    tail = INFO[INFO["kind"] == "tail"]
    ids = tail["query_id"]
    for given in (tail, ids.rename("any"), ids.to_numpy(), set(ids), iter(ids), {query: QRELS[query] for query in ids}):
        assert value(QRELS, RUN, "RR", queries=given) == (1 / 2 + 1 / 4) / 2


def test_row_numbers_are_not_ids():
    info = INFO.drop(columns="query_id").iloc[[2, 0, 1]]
    assert "no column is named query_id" in refusal({"1": {"a": 1}}, run_of(**{"1": "a"}), query_info=info).message


FORMS = {
    "CSV": lambda: saved("info", INFO.to_csv(index=False)),
    "CSV with an index": lambda: saved("info", INFO.to_csv()),
    "TSV": lambda: saved("info", INFO.to_csv(index=False, sep="\t")),
    "Excel's CSV": lambda: saved("info", INFO.rename(columns=str.title).to_csv(index=False, sep=";", decimal=",")),
    "a row twice": lambda: saved("info", pd.concat([INFO, INFO]).to_csv(index=False)),
    "xlsx": lambda: written("info.xlsx", lambda name: INFO.to_excel(name, index=False, startrow=2)),
    "Parquet": lambda: saved("info", INFO.to_parquet()),
    "JSON Lines": lambda: saved("info", INFO.to_json(orient="records", lines=True)),
    "JSON records": lambda: saved("info", INFO.to_json(orient="records")),
    "JSON by id": lambda: saved("info", INFO.set_index("query_id").to_json(orient="index")),
    "DataFrame": lambda: INFO,
    "DataFrame by id": lambda: INFO.set_index("query_id"),
    "Series": lambda: INFO.set_index("query_id")["traffic"],
    "columns": lambda: INFO.to_dict("list"),
    "records": lambda: INFO.to_dict("records"),
}


@pytest.mark.parametrize("form", FORMS)
def test_weights_in_any_form(form):
    expected = (1500.5 * 1 + 0.25 / 2 + 3 / 4) / INFO["traffic"].sum()
    assert value(QRELS, RUN, "RR", query_info=FORMS[form](), weights="traffic") == pytest.approx(expected)


@pytest.mark.parametrize(
    "content, words",
    [
        ("qid,traffic\nphone,1\nphone,2\n", '"phone" comes twice, in lines 2 and 3'),
        ("qid;traffic\nphone;1.500\nphone case;900\n007;1\n", "thousands"),
        ("qid,visits\nphone,1\n", 'no column is named "traffic"; found "visits"'),
        ("nr,traffic\nphone,1\n", "no header"),
        ("qid,traffic\n,1\n", "is empty"),
        ('{"phone": {"traffic": 1}, "phone": {"traffic": 2}}', "comes twice"),
    ],
)
def test_a_bad_table(content, words):
    assert words in refusal(QRELS, RUN, query_info=saved("info", content), weights="traffic").message


@pytest.mark.parametrize(
    "content", ["c1 a\nc2 b\n", "c1\ta\nc2\tb\n", "c1,a\nc2,b\n", "page,chunk_id,doc_id\n1,c1,a\n1,c2,b\n", None]
)
def test_a_map_of_chunks(content):
    doc_map = saved("map", content) if content else {"c1": "a", "c2": "b"}
    assert value({"q": {"b": 1}}, run_of(q="c1 c2"), "RR", doc_map=doc_map) == 1 / 2


def test_a_corpus_may_have_long_texts_and_loose_quotation_marks():
    texts = {"a": '"Heroes ' + "long " * 30_000, "b": 'a 12" single'}
    run = saved("run", "q Q0 a 1 2 s\nq Q0 b 2 1 s\n")
    corpora = [
        saved("corpus.tsv", "".join(f"{doc}\t{text}\n" for doc, text in texts.items())),
        saved("corpus.jsonl", "".join(json.dumps({"_id": doc, "text": text}) + "\n" for doc, text in texts.items())),
    ]
    for corpus in corpora:
        sheet = rankeval.pool(run, depth=2, doc_info=corpus)
        assert [text[:12] for text in sheet["doc_text"]] == [text[:12] for text in texts.values()]


@pytest.mark.parametrize(
    "content",
    [
        "q 0 x 0\n",
        "q Q0 x 1 9.5 s\n",
        "q x 1 9.5\nq y 2 3.5\n",
        "q x 9.5\n",
        "q\tx\n",
        "user_id,item_id\nq,x\n",
        "query_id,doc_id,relevance\nq,x,\nq,y,1\n",
        '{"q": ["x"]}',
    ],
)
def test_pairs_to_exclude_in_any_form(content):
    assert value({"q": {"a": 1}}, run_of(q="x a"), "RR", exclude=saved("seen", content)) == 1


def test_an_empty_list_is_refused():
    files = saved("qrels", "q 0 a 1\n"), saved("run", "q Q0 a 1 1 s\n")
    assert "empty" in cli("eval", *files, "--queries", saved("list", "# none\n"), status=2).stderr
