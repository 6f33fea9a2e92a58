"""What people are shown of a suite."""

from dataclasses import replace

from rankeval.evaluation.averages import AVERAGE
from rankeval.reports.papers import suite_tables
from rankeval.reports.report import Report
from rankeval.reports.sheets import PER_QUERY, Description, Heading, Sheet
from rankeval.workflows.compare.sheets import TESTS

SEEDS = {
    "seed": Heading("Seed", "Which repeat of the run this is."),
    "seeds": Heading("Seeds", "How many repeats of the run are averaged."),
}


def describe(report: Report) -> Description:
    provenance = report.provenance
    measures = {measure.name: measure for measure in provenance.measures}
    headings = dict(SEEDS)
    for name in measures:
        headings[f"{name} sd"] = Heading(f"{name} ±", f"The standard deviation of the seeds' means of {name}.")
        for baseline in provenance.comparison.baselines if provenance.comparison else ():
            meaning = f"The corrected p-value of the run's difference from {baseline} in {name}."
            headings[f"{name} p_adjusted vs {baseline}"] = Heading(f"{name} adjusted p against {baseline}", meaning)
    sheets = {
        "summary": Sheet("Summary", "Each run's means.", headings),
        "per_query": replace(PER_QUERY, headings=SEEDS),
    }
    if provenance.comparison:
        sheets["significance"] = replace(TESTS, text=f"{TESTS.text} {provenance.comparison.in_words}")
    for sheet, name in provenance.parts["suite"]["sheets"].items():
        columns = {}
        for column in report.all_sheets.get(sheet, ()):
            scope = "averaged over the collections" if column == AVERAGE else f"on {column}"
            if column != "run":
                columns[column] = Heading(column, f"The run's {name}, {scope}.", measure=measures[name])
        text = "Each run's mean on each collection."
        sheets[sheet] = Sheet(name, text, columns, keys=("run",), charts=("collections",), measure=name)
    view = suite_tables.view if provenance.table == "suite" else None
    return Description("Runs across collections", sheets, view=view)
