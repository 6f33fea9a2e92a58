"""Many runs on many collections: a paper's main table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from rankeval.errors import InputError, Problem, RankevalError, UsageError, counted, quoted, some
from rankeval.evaluation.diagnostics.other_collection import CollectionCheck
from rankeval.io.sources import absolute, exists, paths_among, source_of
from rankeval.measures.names import Request, parse_all
from rankeval.options.declaration import among, flag_of, require_valid, with_defaults
from rankeval.options.scoring import DEFAULT_MEASURES, QueryOptions, ScoringOptions
from rankeval.options.suite import CollectionOptions, SuiteOptions, SuiteTestOptions
from rankeval.options.types import MeasuresLike, PathLike, QrelsLike, RunsLike
from rankeval.saved import reports as saved
from rankeval.saved.updating import EarlierReport
from rankeval.workflows.batch import Plan, score_plans, update_in_words
from rankeval.workflows.call import Call
from rankeval.workflows.compare import unjudged
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public
from rankeval.workflows.suite.averages import AVERAGE, Outline
from rankeval.workflows.suite.inputs import SuiteInputs
from rankeval.workflows.suite.result import Suite, baselines_among, collection_tables
from rankeval.workflows.suite.settings import Sections, Settings
from rankeval.workflows.suite.significance import allows_for_seeds, shown_tests


@public
def suite(
    qrels: PathLike | Mapping[str, QrelsLike],
    runs: PathLike | Sequence[PathLike] | Mapping[str, PathLike | Mapping[str, RunsLike]],
    measures: MeasuresLike | None = None,
    **options: Unpack[SuiteOptions],
) -> Suite:
    """Score each run on each collection, and average the collections.

    Args:
        qrels: A path with `{collection}` in it, or a dict from collections to qrels in any form.
        runs: Paths with `{collection}`, and perhaps `{run}` and `{seed}`. Or a dict from each run's name to such a
            path, or to a dict from collections to runs in any form; a list of runs there holds seeds.
        measures: As for `evaluate`. The settings can give a collection its own.

    Example:
        >>> import rankeval
        >>> qrels = {"news": {"q1": {"a": 1}}, "web": {"q2": {"c": 1}}}
        >>> runs = {"mine": {"news": {"q1": {"a": 2.0}}, "web": {"q2": {"b": 2.0, "c": 1.0}}}}
        >>> rankeval.suite(qrels, runs, "RR").summary
            run collection    RR  queries  missing
        0  mine       news  1.00        1        0
        1  mine        web  0.50        1        0
        2  mine    average  0.75        2        0
    """
    call = Call(SuiteOptions, options, options.get("settings"))
    given = call.options
    listener = call.listener
    testing = among(SuiteTestOptions, options)
    if testing and not given["baseline"]:
        flag = flag_of(next(iter(testing)))
        raise UsageError(f"{flag} is for the tests against a baseline. Name one with --baseline.")
    if given["per_query"] and given["output"] is None:
        raise UsageError("per_query chooses the table for `output`. The result has both tables.")
    settings = Settings.read(given["settings"])
    found = SuiteInputs(qrels, runs, settings.collections, among(CollectionOptions, options), listener)
    outline = _outline(found, settings)
    if given["baseline"]:
        baselines_among(outline.runs, given["baseline"])
        allows_for_seeds(testing, outline.has_seeds)
    paths = [path for each in found.lists.values() for source in each.sources for path in source.paths]
    call.output.require_apart_from(list(found.qrels.values()), paths)

    plans = _plans(found, outline, settings.collections, measures, call)
    if given["update"] is not None and exists(given["update"]):
        plans, outline = _with_earlier_report(given["update"], plans, outline, bool(given["baseline"]))
    listener.problems(found.problems)
    results = dict(zip(plans, score_plans(list(plans.values()), call.running)))
    scored = [run for result in results.values() for run in result.runs]
    if not scored:
        raise RankevalError("No run could be scored.")
    if given["update"] is not None:
        listener.status(update_in_words(scored))
    outline = outline.of_scored({run.name for run in scored})
    gaps = _gaps(outline)
    listener.problems(gaps)
    result = Suite.of(results, outline, [*found.problems, *gaps], list(map(absolute, paths_among(given["settings"]))))
    if given["baseline"]:
        result = result.with_tests(given["baseline"], **testing)
        doubts = _doubts(result, found)
        for doubt in doubts:  # One by one, since each has a command of its own.
            listener.problems([doubt])
        result = replace(result, facts=replace(result.facts, problems=[*doubts, *result.facts.problems]))
    if call.output.path is not None:
        call.output.write(result.as_report(given["per_query"]))
    return result


def _outline(found: SuiteInputs, settings: Settings) -> Outline:
    """A collection with no run is left out, unless the settings ask for it by name."""
    if not found.lists:
        raise UsageError("No run was given.")
    ordered = settings.collections.in_order([*found.qrels, *found.skipped])
    ordered = [name for name in ordered if name not in found.skipped]
    names = [name for name in ordered if name in found.lists or name in settings.collections.tables]
    if unused := [name for name in ordered if name not in names]:
        message = f"no run for {counted(len(unused), 'collection')}, left out: {some(unused, limit=10)}."
        found.problems.append(Problem("warning", "no-run-on-collection", message))
    groups = settings.groups(names, found.folders)
    labels = settings.collections.labels(names)
    runs = settings.runs.labels(settings.runs.in_order(found.runs))
    styles = {run: settings.style_of(run) for run in runs}
    keys = ["run", *["group"] * any(style.group for style in styles.values())]
    keys += dict.fromkeys(name for style in styles.values() for name in style.columns)
    for texts in ([*names, *groups, AVERAGE], [*keys, *labels.values(), *groups, AVERAGE], list(runs.values())):
        if repeated := [text for place, text in enumerate(texts) if text in texts[:place]]:
            raise UsageError(f"Two rows or columns of the table would be called {quoted(repeated[0])}. Rename one.")
    return Outline(labels, groups, runs, {name: found.members[name] for name in names}, styles)


def _plans(
    found: SuiteInputs, outline: Outline, sections: Sections, measures: Any, call: Call[SuiteOptions]
) -> dict[str, Plan]:
    own = {name: sections.of(name) for name in outline.collections}
    for key, value in {"measures": measures, **among(CollectionOptions, call.stated)}.items():
        if value is not None and all(its.get(key, value) != value for its in own.values()):
            raise UsageError(f"{sections.file} sets {key} for every collection, so the one for all would be ignored.")
    labels: dict[str, str] = {}
    if measures is not None:
        _spelled_alike(measures, call.scoring, labels)
    scorers = {}
    for name, its in own.items():
        options = found.options_for(name)
        require_valid(CollectionOptions, options, "A collection")
        scoring = with_defaults(ScoringOptions, options)
        requests = _spelled_alike(its.get("measures", measures), scoring, labels)
        scorers[name] = Scorer(found.qrels[name], requests, scoring, with_defaults(QueryOptions, options))
    judgments = {name: scorer.job.judgments for name, scorer in scorers.items()}
    plans = {}
    for name, scorer in scorers.items():
        guards = [] if scorer.job.options["exact_ids"] else [CollectionCheck(name, judgments)]
        condensers = [unjudged.Condenser(scorer.job)] if call.options["baseline"] else []
        plans[name] = scorer.plan(found.lists[name], call.running, [*guards, *condensers])
    return plans


def _spelled_alike(measures: Any, options: ScoringOptions, labels: dict[str, str]) -> list[Request] | None:
    """One measure is one column of the suite, so it keeps the spelling that `labels` has seen first."""
    requests = parse_all(DEFAULT_MEASURES if measures is None else measures, options["convention"])
    renamed = [replace(each, label=labels.setdefault(each.meaning, each.label)) for each in requests]
    return None if measures is None and renamed == requests else renamed


def _with_earlier_report(
    path: PathLike, plans: dict[str, Plan], outline: Outline, is_tested: bool
) -> tuple[dict[str, Plan], Outline]:
    """The outline takes in the earlier runs, whose rows are kept if there is an error."""
    source = source_of(path, "report")
    table, facts = saved.read_saved(source)
    if facts.table != "suite_per_query":
        message = "only a suite's per-query report can be updated. Write a new one, without --update."
        raise InputError(Problem("error", "not-per-query", message, file=source.label))
    updated = dict(plans)
    for name, (rows, its) in collection_tables(table, facts).items():
        if plan := plans.get(name):
            earlier = EarlierReport.of(
                f"{source.label} ({name})", saved.scores_from(rows, its), its, plan.job, plan.setting
            )
            updated[name] = replace(plan, earlier=_fit_for_tests(earlier, plan) if is_tested else earlier)
    before = facts.part("suite", Outline)
    members = {name: before.members.get(name, {}) | its for name, its in outline.members.items()}
    runs = outline.runs | {run: label for run, label in before.runs.items() if run not in outline.runs}
    return updated, replace(outline, runs=runs, members=members)


def _fit_for_tests(earlier: EarlierReport, plan: Plan) -> EarlierReport:
    """A report holds no condensed lists, and without them a verdict would lose its mark."""
    if not plan.job.judgments.lists_only_relevant:
        return replace(earlier, runs=[], obstacles=[*earlier.obstacles, "no condensed lists, which --baseline needs"])
    runs = [replace(run, outcomes=(*run.outcomes, unjudged.NothingToCheck())) for run in earlier.runs]
    return replace(earlier, runs=runs)


def _doubts(result: Suite, found: SuiteInputs) -> list[Problem]:
    """What to judge on each collection, for its own verdicts and for those of the averages that it sways."""
    outline = result.facts.part("suite", Outline)
    tests = shown_tests(result.facts)
    marked = tests[tests["depends_on_unjudged"].fillna(False)]
    pair = ["run", "baseline", "measure"]
    problems = []
    for name, scores in result.files.items():
        columns = [name, AVERAGE, *(group for group, members in outline.groups.items() if name in members)]
        own = tests[(tests["collection"] == name) & tests["delta_condensed"].notna()]
        swayed = own[own["depends_on_unjudged"] | (own["delta_condensed"] != own["delta"])]
        verdicts = marked[marked["collection"].isin(columns)].merge(swayed[pair])
        if verdicts.empty:
            continue
        runs = {*verdicts["run"], *verdicts["baseline"]}
        files = [file for file, member in outline.members[name].items() if member.run in runs]
        paths = [path for source in found.lists[name].sources for path in source.paths]
        pool = f"pool-{name.replace('/', '-')}.csv"
        measures = set(verdicts["measure"])
        left = unjudged.still_to_judge(scores, files, measures, found.qrels[name], paths, found.options_for(name), pool)
        message = f"its unjudged documents bear on {counted(len(verdicts), 'verdict')}. {left}"
        problems.append(Problem("warning", unjudged.DEPENDS, message, file=name))
    return problems


def _gaps(outline: Outline) -> list[Problem]:
    seeds: dict[str, dict[str, set[str | None]]] = {run: {} for run in outline.runs}
    for collection, members in outline.members.items():
        for member in members.values():
            seeds[member.run].setdefault(collection, set()).add(member.seed)
    problems = []
    for run, on in seeds.items():
        if lacking := [name for name in outline.collections if name not in on]:
            message = f"it has no scores on {some(lacking)}, and so no average."
            problems.append(Problem("warning", "missing-collections", message, run, run))
        every_seed = set().union(*on.values())
        if short := [name for name, its in on.items() if its != every_seed]:
            message = (
                f"some of its seeds are absent on {some(short)}, so its average has no spread, which a test needs."
            )
            problems.append(Problem("warning", "missing-seeds", message, run, run))
    return problems
