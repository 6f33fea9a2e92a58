"""The loop that a user of BEIR or MTEB would write, on every core. It prints each run's mean on each collection."""

import csv
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from pathlib import Path

import pytrec_eval

FOLDER = Path(sys.argv[1])
NAMES = sys.argv[3].split()


@lru_cache(1)
def evaluator_for(collection: str) -> pytrec_eval.RelevanceEvaluator:
    qrels: dict[str, dict[str, int]] = {}
    with open(FOLDER / "beir" / collection / "qrels" / "test.tsv") as file:
        for query, doc, grade in list(csv.reader(file, delimiter="\t"))[1:]:
            qrels.setdefault(query, {})[doc] = int(grade)
    return pytrec_eval.RelevanceEvaluator(qrels, set(NAMES))


def score(path: Path) -> str:
    collection = path.stem.removesuffix("_predictions")
    run = json.loads(path.read_bytes())
    values = evaluator_for(collection).evaluate(run["default"]["test"] if "mteb_model_meta" in run else run).values()
    means = [sum(query[name.replace(".", "_")] for query in values) / len(values) for name in NAMES]
    return " ".join([path.parent.name, collection, *map(str, means)])


if __name__ == "__main__":
    paths = sorted(FOLDER.glob("*/*/*.json"), key=lambda path: path.stem.removesuffix("_predictions"))
    with ProcessPoolExecutor(int(sys.argv[2])) as pool:
        print(*pool.map(score, paths), sep="\n")
