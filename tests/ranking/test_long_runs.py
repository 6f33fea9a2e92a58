import subprocess
import sys

import pytest
from support import qrels_text, run_of, run_text, saved

import rankeval

QUERIES = [f"q{number}" for number in range(3000)]
FILLER = " ".join(f"filler{number}" for number in range(3))

TABLES = {
    "evaluate": lambda qrels, run, **options: rankeval.evaluate(qrels, run, **options).per_query,
    "validate": rankeval.validate,
    "explain": lambda qrels, run, **options: rankeval.explain(qrels, run, "RR", query="q2999", **options),
    "pool": lambda qrels, run, **options: rankeval.pool(run, depth=2, **options),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_hundreds_of_blocks_give_the_table_of_one(table):
    qrels = saved("qrels", qrels_text({query: {f"d{number % 3}": 1} for number, query in enumerate(QUERIES)}))
    run = saved("run", run_text(run_of(**dict.fromkeys([*QUERIES, "unjudged"], f"d0 d1 d2 {FILLER}"))))
    assert table(qrels, run, block_size=500).equals(table(qrels, run))


PEAK_OF_A_CALL = """
import pathlib, re, sys, rankeval
assert rankeval.evaluate(*sys.argv[1:], "RR", workers=1).summary["RR"].item() == 0.5
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_stays_flat_as_a_run_grows():
    ranking = "".join(f"@ Q0 document{rank} {rank} {-rank} system\n" for rank in range(1, 1001))

    def peak_bytes(queries):
        qrels = saved("qrels", "".join(f"{query} 0 document2 1\n" for query in range(queries)))
        with open("run", "w", encoding="utf-8") as run:
            run.writelines(ranking.replace("@", str(query)) for query in range(queries))
        return 1024 * int(subprocess.check_output([sys.executable, "-c", PEAK_OF_A_CALL, qrels, "run"]))

    # Keeping only a key and a score for each of the two million further lines would take 32 MB.
    assert peak_bytes(2800) - peak_bytes(800) < 16e6
