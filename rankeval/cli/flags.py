"""The arguments and options that several commands share."""

import runpy
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click

from rankeval.options import CHOICES, DEFAULT_MEASURES, Options
from rankeval.statistics.method import Method

Decorator = Callable[[Any], Any]

COUNT = click.IntRange(1, 10**18)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def one_of(name: str, help: str) -> Decorator:
    choices = CHOICES[name]
    flag, text = f"--{name.replace('_', '-')}", f"{help}: {choices[0]} (default), {', '.join(choices[1:])}."
    return click.option(flag, type=click.Choice(choices, case_sensitive=False), metavar="NAME", help=text)


def number(*names: str, help: str, type: Any = COUNT) -> Decorator:
    return click.option(*names, type=type, metavar="N", help=help, cls=_WithoutRange)


class _WithoutRange(click.Option):
    def get_help_extra(self, ctx: click.Context) -> Any:
        return {}


def _load_plugins(context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]) -> None:
    for path in paths:
        runpy.run_path(path)


def checked(measures: tuple[str, ...], values: dict[str, Any]) -> dict[str, Any]:
    """The options that were set, under the API's names. A wrong measure is found before pandas loads."""
    if measures:
        from rankeval.measures.names import parse_all

        parse_all(measures, values["convention"] or CHOICES["convention"][0])
    if values.pop("complete", False):
        if values["missing"] not in (None, "zero"):
            raise click.UsageError("-c means --missing zero, so it cannot go with another --missing.")
        values["missing"] = "zero"
    given = {name: value for name, value in values.items() if value is not None and value is not False and value != ()}
    for settings in (Options, Method):
        settings(**{field.name: given[field.name] for field in fields(settings) if field.name in given})
    return given


qrels_and_runs = together(click.argument("qrels"), click.argument("runs", metavar="RUN...", nargs=-1, required=True))

plugins = click.option(
    "--plugin",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    callback=_load_plugins,
    expose_value=False,
    help="A Python file that defines measures of your own.",
)

measures = click.option(
    "-m",
    "--measure",
    "measures",
    multiple=True,
    metavar="NAME",
    help=f"A measure in any tool's spelling; repeatable. Default: {', '.join(DEFAULT_MEASURES)}.",
)

scoring = together(
    number("-l", "--rel", type=click.FloatRange(0), help="The lowest relevant grade. Default: any above 0."),
    number("-M", "--depth", help="Keep the first N documents of each query, after sorting."),
    click.option("-J", "--judged-only", is_flag=True, help="Drop unjudged documents from the ranking."),
    one_of("missing", "Judged queries that a run lacks"),
    click.option("-c", "complete", is_flag=True, help="The same as --missing zero."),
    one_of("no_relevant", "Queries with no relevant document"),
    click.option("--queries", metavar="FILE", help="Evaluate only the queries listed in this file."),
    one_of("convention", "Whose order and rounding to follow"),
    one_of("ties", "The order of documents with equal scores"),
    one_of("duplicates", "A document that is listed twice for a query"),
    click.option("--doc-ids", metavar="FILE", help="Refuse documents that are not listed in this file."),
    click.option("--drop-self-hits", is_flag=True, help="Drop a document whose id is its query's, as BEIR does."),
    one_of("run_format", "The format of the runs"),
    one_of("qrels_format", "The format of the qrels"),
    click.option("--encoding", metavar="NAME", help="The encoding of files that declare none. Default: UTF-8."),
    click.option("--subset", metavar="NAME", help="The subset, split or sheet to read, if a file has several."),
    number("-j", "--workers", help="Threads or processes at work. Default: the cores available."),
    plugins,
)

checking = together(
    click.option("--check", is_flag=True, help="Compare every value with ir-measures before writing."),
    number("--check-sample", help="Check only N seeded random queries of each run."),
)

cluster = click.option("--scheduler", metavar="ADDRESS", help="Score the runs on this Dask cluster.")

output = together(
    click.option("-o", "--output", metavar="PATH", help="Write the table there, in the format of its extension."),
    one_of("format", "The format of the table"),
)

testing = together(
    one_of("test", "The paired, two-sided test"),
    one_of("correction", "For many comparisons within a measure"),
    number("--alpha", type=SHARE, help="The level at which a difference is marked. Default: 0.05."),
    number("--confidence", type=SHARE, help="The level of the intervals. Default: 0.95."),
    number("--resamples", help="For the random tests. Default: 10000."),
    number("--seed", type=click.IntRange(0), help="For the random tests. Default: 0."),
)
