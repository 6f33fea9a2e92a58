"""The loop that a user of pytrec_eval or ir-measures would write. It prints each run's means."""

import sys


def with_pytrec_eval(qrels_path: str, paths: list[str], names: list[str]) -> None:
    import pytrec_eval

    with open(qrels_path) as file:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(file), set(names))
    for path in paths:
        with open(path) as file:
            values = evaluator.evaluate(pytrec_eval.parse_run(file)).values()
        for name in (name.replace(".", "_") for name in names):
            print(name, "all", sum(query[name] for query in values) / len(values))


def with_ir_measures(qrels_path: str, paths: list[str], names: list[str]) -> None:
    import ir_measures
    from mended_ir_measures import parse_measure

    measures = {parse_measure(name): name for name in names}
    evaluator = ir_measures.evaluator(list(measures), list(ir_measures.read_trec_qrels(qrels_path)))
    for path in paths:
        for measure, value in evaluator.calc_aggregate(list(ir_measures.read_trec_run(path))).items():
            print(measures[measure], "all", value)


if __name__ == "__main__":
    peer, names, qrels, *runs = sys.argv[1:]
    {"pytrec_eval": with_pytrec_eval, "ir-measures": with_ir_measures}[peer](qrels, runs, names.split())
