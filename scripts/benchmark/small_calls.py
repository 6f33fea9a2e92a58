"""Prints the median time of a reused Evaluator on dicts, and then its means. Any release of rankeval can run it."""

import json
import statistics
import sys
import timeit
from pathlib import Path

import rankeval

qrels, run = json.loads(Path(sys.argv[1]).read_text())
evaluator = rankeval.Evaluator(qrels, sys.argv[2:])
seconds = timeit.repeat(lambda: evaluator.evaluate(run).summary, "import gc; gc.enable()", number=1, repeat=200)
print(statistics.median(seconds), *evaluator.evaluate(run).summary.iloc[0][sys.argv[2:]])
