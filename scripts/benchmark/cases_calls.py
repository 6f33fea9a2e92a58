"""Cases that time calls within one warm Python process."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations, islice
from typing import Any

import ir_measures
import numpy as np
import pandas as pd
import pyarrow as pa
import pytrec_eval
from bench import NAMES, TOLERANCE, TREC_NAMES, Bench, Cost, Row, require_close
from mended_ir_measures import parse_measure
from timing import Contender
from workloads import Workload, nested

import rankeval
from rankeval.parallel.threads import available_cores

FAMILIES = {
    "gdeval": ["ERR@20", "nDCG(dcg='exp-log2')@20"],
    "cwl-eval": ["RBP(rel=1)", "INST(max_rel=2)", "INSQ(max_rel=2)", "BPM(max_rel=2)@20", "NERR10(max_rel=2)"],
    "pyndeval": ["alpha_nDCG@20", "ERR_IA@20", "NRBP", "AP_IA", "StRecall@20"],
    "ir-measures' own": ["Compat", "Judged@10", "RR@10", "Accuracy"],
}
RANX_NAMES = ["map", "ndcg@10", "precision@10", "recall@1000", "mrr"]


def _frames(work: Workload) -> tuple[pd.DataFrame, pd.DataFrame]:
    return rankeval.read_qrels(work.qrels), rankeval.read_run(work.runs[0])


def dicts_of(work: Workload) -> list[Any]:
    return [nested(pa.table(frame), frame.columns[-1]) for frame in _frames(work)]


def first(depth: int, run: dict[str, dict[str, float]]) -> dict[str, dict[str, float]]:
    return {query: dict(islice(docs.items(), depth)) for query, docs in run.items()}


def _means(result: Any) -> list[float]:
    return result.summary.to_numpy()[0, 1:-2].tolist()


def _ours(qrels: Any, run: Any, names: Any = NAMES, **options: Any) -> list[float]:
    return _means(rankeval.evaluate(qrels, run, names, **options))


def _ir_measures(qrels: Any, run: Any, names: Any = NAMES) -> list[float]:
    measures = list(map(parse_measure, names))
    means = ir_measures.calc_aggregate(measures, qrels, run)
    return [means[measure] for measure in measures]


def _duel(
    bench: Bench,
    case: str,
    peer: str,
    ours: Contender,
    theirs: Contender,
    target: float | None,
    tolerance: float = TOLERANCE,
) -> Row:
    timed = bench.time({"ours": ours, "theirs": theirs})
    require_close(timed["ours"].output, timed["theirs"].output, case, tolerance)
    return Row(case, peer, timed["ours"], timed["theirs"], target)


def dataframes(bench: Bench) -> Iterator[Row]:
    frames = _frames(bench.workloads["deep-700k"])
    as_objects = [frame.astype({"query_id": object, "doc_id": object}) for frame in frames]
    for case, given in (("DataFrames, 700,000 rows", frames), ("the same, ids as objects", as_objects)):
        yield _duel(bench, case, "ir-measures", partial(_ours, *given), partial(_ir_measures, *given), 10)


def _pytrec_means(evaluator: Any, run: Any) -> list[float]:
    values = evaluator.evaluate(run).values()
    return [sum(query[name.replace(".", "_")] for query in values) / len(values) for name in TREC_NAMES]


def _pytrec_eval(qrels: Any, run: Any) -> list[float]:
    return _pytrec_means(pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES)), run)


def dicts(bench: Bench) -> Iterator[Row]:
    given = dicts_of(bench.workloads["deep-700k"])
    yield _duel(
        bench, "dicts, 700,000 entries", "pytrec_eval", partial(_ours, *given), partial(_pytrec_eval, *given), 1
    )


def lists_and_arrays(bench: Bench) -> Iterator[Row]:
    """The peer has to make dicts of scores, and text of integer ids."""
    qrels, run = dicts_of(bench.workloads["neighbours"])
    lists = {query: list(docs) for query, docs in run.items()}
    query_ids = list(run)
    doc_ids = np.array(list(lists.values())).astype(np.int64)
    scores = np.array([list(docs.values()) for docs in run.values()], np.float32)

    def theirs_on_lists() -> list[float]:
        dicts = {query: {doc: -float(rank) for rank, doc in enumerate(docs)} for query, docs in lists.items()}
        return _pytrec_eval(qrels, dicts)

    def ours_on_arrays() -> list[float]:
        return _ours(qrels, rankeval.run_from_arrays(query_ids, doc_ids, scores))

    def theirs_on_arrays() -> list[float]:
        rows = zip(query_ids, doc_ids.tolist(), scores.tolist())
        return _pytrec_eval(qrels, {query: dict(zip(map(str, docs), values)) for query, docs, values in rows})

    yield _duel(bench, "lists, 10,000 x 100", "pytrec_eval", partial(_ours, qrels, lists), theirs_on_lists, 3)
    yield _duel(bench, "arrays, 10,000 x 100", "pytrec_eval", ours_on_arrays, theirs_on_arrays, 10)


def reused_evaluator(bench: Bench) -> Iterator[Row]:
    qrels, whole_run = dicts_of(bench.workloads["tiny"])
    evaluator = rankeval.Evaluator(qrels, NAMES)
    theirs = partial(_pytrec_means, pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES)))

    def ours(run: Any) -> list[float]:
        return _means(evaluator.evaluate(run))

    for depth in (100, 10):
        run = first(depth, whole_run)
        case = f"reused `Evaluator`, 50 x {depth} dicts"
        yield _duel(bench, case, "pytrec_eval", partial(ours, run), partial(theirs, run), None)


def families(bench: Bench) -> Iterator[Row]:
    qrels, run = _frames(bench.workloads["single"])
    qrels["iteration"] = (qrels.index % 5).astype(str)
    for family, names in FAMILIES.items():
        ours = partial(_ours, qrels, run, names, convention="ir-measures")
        case = f"{names[0].partition('(')[0]} and {len(names) - 1} more"
        yield _duel(bench, case, family, ours, partial(_ir_measures, qrels, run, names), 1)


def ranx_measures(bench: Bench) -> Iterator[Row]:
    """ranx holds numpy back, so it has an environment of its own, and cases of its own."""
    import ranx

    qrels, run = dicts_of(bench.workloads["single"])
    names = ["hits@10", "f1@10", "ndcg_burges@10", "rbp.80"]

    def with_ranx() -> list[float]:
        return list(ranx.evaluate(qrels, run, names).values())

    yield _duel(bench, "hits, f1, ndcg_burges, rbp", "ranx", partial(_ours, qrels, run, names), with_ranx, 1)


def ntcir_measures(bench: Bench) -> Iterator[Row]:
    from pyNTCIREVAL import Labeler, metrics

    qrels, run = dicts_of(bench.workloads["single"])

    def with_ntcir() -> Any:
        values = []
        for query_id, docs in run.items():
            labeler = Labeler(qrels[query_id])
            ranked, counts = labeler.label(sorted(docs, key=docs.get)[::-1]), labeler.compute_per_level_doc_num(3)
            values.append(
                [metrics.QMeasure(counts, [1, 2], 1).compute(ranked), metrics.nERR(counts, [1, 2], 10).compute(ranked)]
            )
        return np.mean(values, axis=0)

    yield _duel(
        bench, "Q, nERR", "pyNTCIREVAL", partial(_ours, qrels, run, ["Q", "nERR(gains={1:1,2:2})@10"]), with_ntcir, 1
    )


def ranx_permutations(bench: Bench) -> Iterator[Row]:
    from ranx.statistical_tests import fisher_randomization_test

    def scored(name: str) -> Any:
        return rankeval.evaluate(bench.workloads[name].qrels, bench.workloads[name].folder, "AP")

    def ours(result: Any) -> Any:
        return result.compare(test="permutation", resamples=10_000, correction="none")["p"].to_numpy()

    few = scored("campaign-17")
    values = few.per_query["AP"].to_numpy().reshape(17, -1).copy()

    def theirs() -> Any:
        return np.array([fisher_randomization_test(*pair, 10_000)[0] for pair in combinations(values, 2)])

    # Two sets of 10,000 random permutations give a p-value within 0.035 of each other.
    yield _duel(bench, "permutation test, all pairs of 17", "ranx", partial(ours, few), theirs, 10, 0.035)
    timed = bench.time({"102": partial(ours, scored("campaign")), "17": partial(ours, few)})
    yield Cost("permutation test, all pairs of 102", "17 runs", timed["102"], timed["17"])


def update(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    rankeval.evaluate(work.qrels, work.runs[:99], NAMES).write(bench.report, per_query=True)

    def scores(**options: Any) -> Any:
        result = rankeval.evaluate(work.qrels, work.runs[:100], NAMES, **options)
        result.write(bench.report.with_stem("updated"), per_query=True)
        return result.per_query[list(NAMES)]

    yield _duel(
        bench, "--update, one new run in 100", "rankeval anew", partial(scores, update=bench.report), scores, 3, 0
    )


def cluster(bench: Bench) -> Iterator[Row]:
    from distributed import Client, LocalCluster

    work = bench.workloads["campaign"]
    local = partial(_ours, work.qrels, work.folder)
    with (
        LocalCluster(threads_per_worker=1, n_workers=available_cores(), host="127.0.0.1") as dask,
        Client(dask) as client,
    ):
        row = _duel(bench, "campaign, on Dask", "no cluster", partial(local, executor=client), local, None, 0)
    yield Cost(row.case, row.peer, row.ours, row.theirs)


CASES = (
    *(dataframes, dicts, lists_and_arrays, reused_evaluator, families, ntcir_measures, update, cluster),
    *(ranx_measures, ranx_permutations),
)
