"""Runs each recipe of the manual on the real library, against that library's own figure or a count in plain Python."""

import os
import random
import re
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import faiss
import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.datasets
import sklearn.metrics
from elastic_transport import ObjectApiResponse
from implicit.als import AlternatingLeastSquares
from implicit.evaluation import mean_average_precision_at_k
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index import core as llama
from opensearchpy import OpenSearch
from qdrant_client import QdrantClient, models
from support import ROOT, needs

import rankeval

PAGE = (ROOT / "docs" / "recipes.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^## (.*?)\n.*?^```python\n(.*?)^```$", PAGE, re.DOTALL | re.MULTILINE))
CHANCE = random.Random(0)
WORDS = ["ant", "bee", "cat", "dog", "eel", "fox", "gnu", "hen"]
TEXTS = {f"https://example.org/{number}": " ".join(CHANCE.choices(WORDS, k=6)) for number in range(12)}
QUESTIONS = {f"q{number}": " ".join(CHANCE.sample(WORDS, 2)) for number in range(20)}
QRELS = {query: CHANCE.sample(list(TEXTS), 2) for query in QUESTIONS}


def embedded(text):
    """Counts of words, so that many scores are equal."""
    return np.array([text.split().count(word) for word in WORDS], np.float32)


VECTORS = {query: embedded(text) for query, text in QUESTIONS.items()}


def followed(title, **given):
    """The recipe's mean."""
    names = {"np": np, "pd": pd, "sklearn": sklearn, "rankeval": rankeval}
    names |= {"qrels": QRELS, "questions": QUESTIONS, "vectors": VECTORS} | given
    exec(RECIPES[title], names)
    return names["result"].summary.iloc[0, 1]


def reciprocal_rank(search):
    """`search` gives a query's ids as they are served."""
    total = 0
    for query, relevant in QRELS.items():
        ranks = [rank for rank, doc in enumerate(dict.fromkeys(search(query)), 1) if doc in relevant]
        total += 1 / ranks[0] if ranks else 0
    assert 0 < total < len(QRELS)
    return pytest.approx(total / len(QRELS))


def test_every_recipe_is_run():
    assert set(RECIPES) == set(re.findall(r'followed\(\s*"(.+?)",', Path(__file__).read_text("utf-8")))


def test_langchain():
    chunks = [
        Document(part, metadata={"source": url}) for url, text in TEXTS.items() for part in (text[:11], text[12:])
    ]
    store = InMemoryVectorStore.from_documents(chunks, DeterministicFakeEmbedding(size=8))

    def sources(query):
        return [chunk.metadata["source"] for chunk in store.similarity_search(QUESTIONS[query], k=4)]

    assert any(len(set(sources(query))) < 4 for query in QUESTIONS)
    assert followed("LangChain", store=store) == reciprocal_rank(sources)


class WordCounts(llama.embeddings.BaseEmbedding):
    def _get_text_embedding(self, text):
        return embedded(text).tolist()

    _get_query_embedding = _aget_query_embedding = _get_text_embedding


def test_llamaindex():
    documents = [llama.Document(text=text, id_=url) for url, text in TEXTS.items()]
    splitter = llama.node_parser.TokenTextSplitter(chunk_size=5, chunk_overlap=0, tokenizer=str.split)
    index = llama.VectorStoreIndex(splitter.get_nodes_from_documents(documents), embed_model=WordCounts())
    retriever = index.as_retriever(similarity_top_k=10)
    expected = reciprocal_rank(lambda query: [hit.node.ref_doc_id for hit in retriever.retrieve(QUESTIONS[query])])
    assert followed("LlamaIndex", retriever=retriever) == expected


@pytest.fixture
def opensearch():
    home = Path(shutil.which("opensearch")).resolve().parents[1]
    with socket.create_server(("127.0.0.1", 0)) as free, tempfile.TemporaryDirectory() as directory:
        port = free.getsockname()[1]
        free.close()
        shutil.copytree(home / "config", f"{directory}/config")
        Path(directory, "config", "jvm.options").write_text(f"-Xms256m\n-Xmx256m\n{agent_of(home)}")
        user = "nobody" if os.getuid() == 0 else None  # It must not be run as root.
        for path in [directory, *Path(directory).rglob("*")] if user else []:
            shutil.chown(path, user)
        settings = {"path.data": f"{directory}/data", "path.logs": f"{directory}/logs", "http.port": port}
        settings |= {"network.host": "127.0.0.1", "discovery.type": "single-node"}
        settings |= {"cluster.routing.allocation.disk.threshold_enabled": "false"}
        command = ["opensearch", *(f"-E{name}={value}" for name, value in settings.items())]
        with subprocess.Popen(
            command, env=os.environ | {"OPENSEARCH_PATH_CONF": f"{directory}/config"}, user=user
        ) as server:
            try:
                client = OpenSearch(f"http://127.0.0.1:{port}", timeout=120)
                deadline = time.monotonic() + 300
                while not client.ping():
                    assert server.poll() is None and time.monotonic() < deadline
                    time.sleep(0.5)
                yield client
            finally:
                server.kill()


def agent_of(home):
    """Of the default options, it needs only those that load its Java agent."""
    return "\n".join(re.findall(r"(?m)^[^#].*(?:agent|add-opens).*", (home / "config" / "jvm.options").read_text()))


@needs("opensearch")
def test_opensearch(opensearch):
    for number, (url, text) in enumerate(TEXTS.items()):
        opensearch.index(index="docs", id=number, body={"url": url, "text": text, "year": -number}, refresh=True)

    def urls(query, **how):
        hits = opensearch.search(index="docs", q=QUESTIONS[query], **how)["hits"]["hits"]
        return [hit["_source"]["url"] for hit in hits]

    assert followed("Elasticsearch and OpenSearch", client=opensearch) == reciprocal_rank(urls)

    # Whole responses, sorted by a field, in the wrapper that Elasticsearch's client puts around the same JSON.
    bodies = {query: opensearch.search(index="docs", q=text, sort="year") for query, text in QUESTIONS.items()}
    run = {query: ObjectApiResponse(body, None)["hits"]["hits"] for query, body in bodies.items()}
    result = rankeval.evaluate(QRELS, run, "RR", run_columns="doc_id=_source.url")
    assert result.summary["RR"].item() == reciprocal_rank(lambda query: urls(query, sort="year"))


@pytest.mark.parametrize("metric", list(models.Distance))
def test_qdrant(metric):
    client = QdrantClient(":memory:")
    client.create_collection("docs", models.VectorParams(size=len(WORDS), distance=metric))
    client.upload_collection("docs", np.stack(list(map(embedded, TEXTS.values()))), [{"url": url} for url in TEXTS])

    def urls(query):
        return [point.payload["url"] for point in client.query_points("docs", VECTORS[query]).points]

    assert followed("Qdrant", client=client) == reciprocal_rank(urls)


@pytest.mark.parametrize("kind", [faiss.IndexFlatL2, faiss.IndexFlatIP])
def test_faiss_with_fewer_vectors_than_neighbours(kind):
    doc_ids = np.array(list(TEXTS)[:8])
    index = kind(len(WORDS))
    index.add(np.stack([embedded(TEXTS[doc]) for doc in doc_ids]))
    expected = reciprocal_rank(lambda query: doc_ids[index.search(VECTORS[query][None], 8)[1][0]])
    assert followed("FAISS", index=index, doc_ids=doc_ids) == expected


def trained_on_the_test_file():
    """A model with few leaves, so that many scores are equal, and its own nDCG@5."""
    features, grades, query_ids = sklearn.datasets.load_svmlight_file("test.svm", query_id=True)
    data = lightgbm.Dataset(features, grades, group=pd.Series(query_ids).value_counts(sort=False).to_numpy())
    settings = {"objective": "lambdarank", "eval_at": [5], "num_leaves": 3, "num_threads": 1, "verbose": -1}
    model = lightgbm.train(settings, data, 3, valid_sets=[data])
    return model, pytest.approx(model.best_score["training"]["ndcg@5"])


def test_lightgbm():
    chance = np.random.default_rng(0)
    features = chance.random((600, 4))
    grades = (features[:, 0] * chance.random(600) * 4).astype(int)
    grades[:40] = 0
    sklearn.datasets.dump_svmlight_file(features, grades, "test.svm", query_id=np.arange(600) // 20)
    model, theirs = trained_on_the_test_file()
    assert followed("LightGBM and SVMlight", model=model) == theirs


def test_lightgbm_on_trec_news(shared):
    shutil.copy(shared / "data/letor/trec_news_2018.train", "test.svm")
    model, theirs = trained_on_the_test_file()
    assert followed("LightGBM and SVMlight", model=model) == theirs


def test_scikit_learn():
    chance = np.random.default_rng(0)
    y_true, y_score = chance.integers(0, 4, (30, 12)), chance.random((30, 12))
    y_true[0] = 0
    theirs = sklearn.metrics.ndcg_score(y_true, y_score, k=5)
    assert followed("scikit-learn's matrices", y_true=y_true, y_score=y_score) == pytest.approx(theirs)


def test_implicit():
    draws = np.random.default_rng(0).random((80, 60))
    draws[:5] /= 4  # Some users have nothing to be tested on.
    train, test = (scipy.sparse.csr_matrix(each, dtype=np.float32) for each in (draws < 0.2, draws > 0.8))
    model = AlternatingLeastSquares(factors=4, iterations=3, random_state=0, num_threads=1)
    model.fit(train, show_progress=False)
    theirs = mean_average_precision_at_k(model, train, test, K=10, show_progress=False)
    assert followed("A recommender's sparse matrix", model=model, train=train, test=test) == pytest.approx(theirs)
