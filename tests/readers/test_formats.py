"""The same data, written by ordinary means, gives the same rows."""

import bz2
import gzip
import json
import lzma
import tarfile
import zipfile
from contextlib import suppress

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, nested, refusal, saved

import rankeval

DOCS = ["007", "7", "1e5", "NA", "a#1", "a,b", '"a', "é中", "x" * 457, "1234567890123456789", "null", "a;b"]
RUN = pd.DataFrame(
    [(query, doc, 20.25 - place) for query in ("007", "NA", "q-é") for place, doc in enumerate(DOCS)],
    columns=["query_id", "doc_id", "score"],
)
QRELS = RUN[["query_id", "doc_id"]].assign(relevance=RUN.index % 4)
WORDS = {"query_id": "Query ID", "doc_id": "Doc ID", "score": "Score", "relevance": "Relevance"}
TABLE = {"run": RUN, "qrels": QRELS}
READ = {"run": rankeval.read_run, "qrels": rankeval.read_qrels}


def lines(table, template=None):
    template = template or ("{0} Q0 {1} {rank} {2} tag\n" if "score" in table else "{0} 0 {1} {2}\n")
    return "".join(template.format(*row, rank=place % len(DOCS) + 1) for place, row in enumerate(table.to_numpy()))


def header(table):
    return "qid Q0 docno rank score tag\n" if "score" in table else "topic iteration docid rel\n"


def workbook(table, above=()):
    book = openpyxl.Workbook()
    for row in (*above, [WORDS[name] for name in table], *table.to_numpy().tolist()):
        book.active.append(row)
    book.save("book.xlsx")
    with open("book.xlsx", "rb") as file:
        return file.read()


def zipped(table):
    with zipfile.ZipFile("packed", "w") as archive:
        archive.writestr("inner/file.txt", lines(table))
    with open("packed", "rb") as file:
        return file.read()


def tarred(table):
    with tarfile.open("packed", "w:gz") as archive:
        archive.add(saved("inner.txt", lines(table)))
    with open("packed", "rb") as file:
        return file.read()


FORMS = {
    "TREC": lines,
    "tabs": lambda table: lines(table).replace(" ", "\t"),
    "padded": lambda table: lines(table).replace(" ", " \t ").replace("\n", "  \r\n ").rstrip(),
    "old Mac line ends": lambda table: lines(table).replace("\n", "\r"),
    "comments": lambda table: "\ufeff# made today\n\n" + lines(table).replace("\n", "\n\n  # a remark\n"),
    "header": lambda table: header(table) + lines(table),
    "joined with their marks": lambda table: "\ufeff" + lines(table).replace("\nNA", "\n\ufeffNA", 1),
    "PowerShell": lambda table: lines(table).replace("\n", "\r\n").encode("utf-16"),
    "gzip": lambda table: gzip.compress(lines(table).encode()),
    "joined gzip": lambda table: b"".join(gzip.compress(line.encode()) for line in lines(table).splitlines(True)),
    "bzip2": lambda table: bz2.compress(lines(table).encode()),
    "xz": lambda table: lzma.compress(lines(table).encode()),
    "zstd": lambda table: pa.compress(lines(table).encode(), "zstd", asbytes=True),
    "zip": zipped,
    "tar": tarred,
    "NTCIR's description": lambda table: "<SYSDESC>BM25, with defaults</SYSDESC>\n" + lines(table),
    "CSV": lambda table: table.to_csv(index=False),
    "CSV with an index": lambda table: table.to_csv(),
    "CSV in another order": lambda table: table.iloc[:, ::-1].to_csv(index=False),
    "CSV all quoted": lambda table: table.to_csv(index=False, quoting=1),
    "TSV": lambda table: table.to_csv(index=False, sep="\t"),
    "Excel's CSV": lambda table: (
        "\ufeff" + table.rename(columns=WORDS).to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    ),
    "sep line": lambda table: "sep=|\n" + table.to_csv(index=False, sep="|"),
    "title and empty rows": lambda table: "Our data,,\n,,\n" + table.to_csv(index=False) + ",,\n,,\n",
    "xlsx": workbook,
    "xlsx with a title": lambda table: workbook(table, [["Our data"], []]),
    "JSON": lambda table: json.dumps(nested(table)),
    "indented JSON": lambda table: json.dumps(nested(table), indent=2, ensure_ascii=False),
    "MTEB": lambda table: json.dumps({"mteb_model_meta": {"name": "m"}, "default": {"test": nested(table)}}),
    "records": lambda table: table.to_json(orient="records"),
    "JSON Lines": lambda table: table.to_json(orient="records", lines=True),
    "JSON Lines with CR": lambda table: table.to_json(orient="records", lines=True).replace("\n", "\r"),
    "Parquet": lambda table: table.to_parquet(),
}


def assert_rows(found, expected):
    assert sorted(found.to_numpy().tolist()) == sorted(expected.to_numpy().tolist())


@pytest.mark.parametrize("kind", TABLE)
@pytest.mark.parametrize("form", FORMS)
def test_a_form_is_known_by_its_content(kind, form):
    path = saved("file", FORMS[form](TABLE[kind]))
    for block_size in (64, 1 << 20):
        assert_rows(READ[kind](path, block_size=block_size), TABLE[kind])


@given(st.sampled_from(list(TABLE)), st.sampled_from(list(FORMS)), st.randoms(use_true_random=True))
def test_a_damaged_file_of_any_form_gives_no_traceback(kind, form, chance):
    content = saved("file", FORMS[form](TABLE[kind])).read_bytes()
    place = chance.randrange(chance.choice([40, len(content)]))
    damage = chance.choice([chance.randbytes(2), b"", b"\n", b'"', b",", b"\t", b"[", b"}", b"null", b"\\ud800"])
    damaged = content[:place] + damage + content[place + chance.choice([0, 1, len(damage), 20, len(content)]) :]
    with suppress(rankeval.InputError):
        assert len(READ[kind](saved("file", damaged)))


@pytest.mark.parametrize(
    "text",
    [
        "query-id\tcorpus-id\tscore\n" + lines(QRELS, "{}\t{}\t{}\n"),
        lines(QRELS, "{}\t{}\t{}\n"),
        lines(QRELS, "{} {} L{}\n"),
        lines(QRELS, "{} 0 {} L{}\n"),
        lines(QRELS, "{} Q0 {} {}.0\n"),
        lines(QRELS, "{} {} {} 1 0.25\n"),
        lines(QRELS) * 2,
    ],
    ids=["BEIR", "BEIR bare", "NTCIR", "NTCIR in four", "floats", "prels", "repeated"],
)
def test_other_qrels(text):
    assert_rows(rankeval.read_qrels(saved("file", text)), QRELS)


@pytest.mark.parametrize("query, doc", [("q,1", "a,b"), ("run", "map"), ("q" * 22, "err_42"), ("Query", "set_1")])
def test_ids_that_resemble_a_header_or_a_measure(query, doc):
    assert len(rankeval.read_qrels(saved("qrels", f"{query} 0 {doc} 1\n{query} 0 {doc}2 1\n"))) == 2
    assert len(rankeval.read_run(saved("run", f"{query}\t{doc}\t1\n{query}\t{doc}2\t2\n"))) == 2


def test_extra_fields_are_ignored():
    assert_rows(rankeval.read_run(saved("file", lines(RUN).replace("tag\n", "tag more words\n", 5))), RUN)


def test_the_third_of_three_columns_is_a_rank_only_if_it_counts_up():
    ranked = rankeval.read_run(saved("file", lines(RUN, "{0}\t{1}\t{rank}\n")))
    assert ranked["score"].tolist() == [-1.0 - place for place in range(len(DOCS))] * 3

    scored = saved("file", lines(RUN, "{}\t{}\t{}\n"))
    assert "--run-format" in refusal(QRELS, scored).message
    assert_rows(rankeval.read_run(scored, run_format="scores"), RUN)


def test_several_splits_need_a_choice():
    path = saved("file", json.dumps({"mteb_model_meta": {}, "en": {"dev": {"q": {"a": 1}}, "test": nested(RUN)}}))
    assert "--subset" in refusal(QRELS, path).message
    assert_rows(rankeval.read_run(path, subset="test"), RUN)


def test_an_undeclared_encoding_must_be_named():
    path = saved("file", "q Q0 café 1 1 tag\n".encode("cp1252"))
    assert "--encoding" in refusal(QRELS, path).message
    assert rankeval.read_run(path, encoding="cp1252")["doc_id"].item() == "café"


@pytest.mark.parametrize("form", ["TREC", "gzip", "Parquet", "xlsx", "JSON"])
def test_standard_input(form):
    qrels, run = saved("qrels", lines(QRELS)), saved("stdin", FORMS[form](RUN))
    assert cli("eval", qrels, "-", input=run.read_bytes()).stdout == cli("eval", qrels, run).stdout
