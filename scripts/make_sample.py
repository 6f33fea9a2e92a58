"""Writes the made-up sample in data/sample, or in the directory given."""

import random
import sys
from itertools import product
from pathlib import Path

QUERIES, CANDIDATES, DEPTH, POOL_DEPTH, SUBTOPICS = 30, 150, 40, 12, 3

# Each system's skill at telling grades apart, the decimals of its scores, and its team.
SYSTEMS = {
    "bm25": (0.75, 4, "sparse"),
    "bm25-rm3": (0.85, 4, "sparse"),
    "coordination": (0.45, 0, "sparse"),
    "dense": (1.1, 6, "neural"),
    "hybrid": (1.25, 6, "neural"),
    "reranked": (1.4, 6, "neural"),
}
THINGS = ("bicycle", "kettle", "tent", "guitar", "printer", "camera", "heater", "kayak", "drill", "telescope")
INTENTS = {"buy": "cheap {}", "learn": "how a {} works", "repair": "broken {}"}


def sample_lines(chance: random.Random) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {"qrels.txt": [], "subtopics.txt": []} | {f"runs/{name}.txt": [] for name in SYSTEMS}
    for query in range(101, 101 + QUERIES):
        documents = [f"D{number:05}" for number in chance.sample(range(100_000), CANDIDATES)]
        grades = dict(zip(documents, chance.choices(range(4), [90, 5, 3, 2], k=CANDIDATES)))
        ease, appeal = chance.uniform(0.3, 1.3), {doc: chance.gauss(0, 0.8) for doc in documents}
        pool: set[str] = set()
        for name, (skill, decimals, _) in SYSTEMS.items():
            scores = {doc: 8 + appeal[doc] + ease * skill * grades[doc] + chance.gauss(0, 0.8) for doc in documents}
            ranking = sorted(scores, key=scores.__getitem__, reverse=True)[:DEPTH]
            pool.update(ranking[:POOL_DEPTH])
            files[f"runs/{name}.txt"] += [
                f"{query} Q0 {doc} {rank} {scores[doc]:.{decimals}f} {name}" for rank, doc in enumerate(ranking, 1)
            ]
        for doc in sorted(pool):
            files["qrels.txt"].append(f"{query} 0 {doc} {grades[doc]}")
            covered = sorted(chance.sample(range(1, SUBTOPICS + 1), grades[doc]))
            files["subtopics.txt"] += [f"{query} {subtopic} {doc} 1" for subtopic in covered]
    files["queries.tsv"] = ["query_id\ttext\tintent\ttraffic"] + [
        f"{101 + place}\t{wording.format(thing)}\t{intent}\t{chance.randint(1, 40)}"
        for place, (thing, (intent, wording)) in enumerate(product(THINGS, INTENTS.items()))
    ]
    return files | {"teams.txt": [f"{name}.txt {team}" for name, (_, _, team) in SYSTEMS.items()]}


if __name__ == "__main__":
    directory = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[1] / "data" / "sample"
    (directory / "runs").mkdir(parents=True, exist_ok=True)
    for name, lines in sample_lines(random.Random(0)).items():
        (directory / name).write_text("\n".join(lines) + "\n")
