"""One data set, written in random shapes, gives the right scores, or a refusal with an option that then does."""

import json
import random
import re
import shlex

import pandas as pd
import pytest
from support import qrels_text, run_text, saved

import rankeval

MEASURES = ["AP", "nDCG@5", "RR"]
CHANCE = random.Random(0)
DOCS = [f"d{number}" for number in range(12)]
QRELS = {f"q{query}": {doc: CHANCE.randint(0, 3) for doc in CHANCE.sample(DOCS, 5)} for query in range(8)}
RUN = {query: {doc: 9.25 - place for place, doc in enumerate(CHANCE.sample(DOCS, 6))} for query in QRELS}

# The last of each is a name that rankeval does not know.
NAMES = {
    "query": ["query_id", "qid", "query", "Question ID", "topic_id", "search"],
    "doc": ["doc_id", "docno", "pid", "item_id", "document", "url"],
    "run": ["score", "_score", "relevance_score"],
    "qrels": ["relevance", "label", "rating", "grade", "stars"],
    "run list": ["hits", "retrieved_ids", "results", "pages"],
    "qrels list": ["expected", "gold_ids", "judgments", "pages"],
}


def shaped(kind, chance):
    """The run or the qrels in some shape, and the name of the field for each role."""
    data = RUN if kind == "run" else QRELS
    query, doc, value, holder = (chance.choice(NAMES[role]) for role in ("query", "doc", kind, f"{kind} list"))
    layout = chance.choice(["rows", "rows", "two lists", "hits", "hits"])
    has = {decoy: chance.random() < 0.3 for decoy in ("topic", "text", "value", "id", "list", "objects", "wrapper")}
    truth = {"query_id": query, "doc_id": doc, "score" if kind == "run" else "relevance": value}

    def about_query(number, query_id):
        fields = {"request": {query: query_id}} if has["objects"] and layout == "hits" else {query: query_id}
        # A decoy with a known name stands only beside a known name, since alone it would be the only answer.
        if has["topic"] and query != "search" and query in fields:
            fields["topic"] = f"area {number % 3}"
        if has["text"] and query != "search" and query in fields:
            fields["question"] = f"What is {number}?"
        return fields

    def about_document(doc_id, number):
        fields = {"source": {doc: doc_id}} if has["objects"] and layout == "hits" else {doc: doc_id}
        if has["id"] and doc != "url":
            fields["passage_id"] = f"p{chance.randrange(3)}"
        if has["value"] and value != "stars":
            fields["bm25_score" if kind == "run" else "judgement"] = chance.randrange(4)
        return fields | {value: number}

    records = []
    for number, (query_id, docs) in enumerate(data.items()):
        fields = about_query(number, query_id)
        if has["list"] and layout != "rows" and holder != "pages":
            fields["candidates" if kind == "run" else "reference_keywords"] = chance.sample(DOCS, 2)
        if layout == "rows":
            records += [fields | about_document(*pair) for pair in docs.items()]
        elif layout == "hits":
            hits = [about_document(*pair) for pair in docs.items()]
            records.append(fields | {holder: {"total": {"value": 9}, holder: hits} if has["wrapper"] else hits})
        else:
            records.append(fields | {holder: list(docs), f"{value}s": list(docs.values())})
            truth |= {"doc_id": holder, list(truth)[-1]: f"{value}s"}
    chance.shuffle(records)
    keys = list(records[0])
    chance.shuffle(keys)
    return stored([{key: record[key] for key in keys} for record in records], kind, chance), truth


def stored(records, name, chance):
    return chance.choice(
        [
            lambda: records,
            lambda: pd.DataFrame(records),
            lambda: saved(name, pd.DataFrame(records).to_csv(index=chance.random() < 0.5)),
            lambda: saved(name, pd.DataFrame(records).to_parquet()),
            lambda: saved(name, "\n".join(map(json.dumps, records))),
            lambda: saved(name, json.dumps(records)),
            lambda: saved(name, json.dumps({"data": records})),
            lambda: saved(name, json.dumps({"version": 2, "about": {"by": "us"}, "data": records}, indent=1)),
        ]
    )()


def outcomes(inputs, kind, truth, columns, block_size, depth=0):
    """The scores, or else those that each option of the refusal leads to."""
    try:
        options = {f"{kind}_columns": columns, "block_size": block_size}
        result = rankeval.evaluate(inputs["qrels"], inputs["run"], MEASURES, **options)
    except rankeval.InputError as error:
        offered = re.findall(rf"--{kind}-columns ('[^']*'|\S+)", error.problem.message) if depth < 4 else []
        assert offered or depth, error.problem
        for option in offered:
            pairs = re.sub(r"(\w+)=NAME", lambda found: f"{found[1]}={truth[found[1]]}", shlex.split(option)[0])
            if pairs != columns:
                yield from outcomes(inputs, kind, truth, pairs, block_size, depth + 1)
    else:
        yield result.per_query[MEASURES].to_numpy().tolist()


@pytest.mark.filterwarnings("ignore::rankeval.RankevalWarning")
@pytest.mark.parametrize("kind", ["run", "qrels"])
@pytest.mark.parametrize("seed", range(100))
def test_any_shape_is_read_rightly_or_asked_about(kind, seed):
    chance = random.Random(f"{kind} {seed}")
    inputs = {"qrels": saved("qrels.txt", qrels_text(QRELS)), "run": saved("run.txt", run_text(RUN))}
    expected = rankeval.evaluate(inputs["qrels"], inputs["run"], MEASURES).per_query[MEASURES].to_numpy().tolist()
    inputs[kind], truth = shaped(kind, chance)

    # A result that needed no question is the only outcome, so it must be the right one.
    assert expected in outcomes(inputs, kind, truth, None, chance.choice([200, 1 << 20]))
