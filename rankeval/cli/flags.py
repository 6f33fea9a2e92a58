"""Flags, made from the declarations of options."""

import runpy
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

import rankeval
from rankeval.options.declaration import Option, declared
from rankeval.options.scoring import DEFAULT_MEASURES

Decorator = Callable[[Any], Any]

# Any other section comes first, since it is particular to its command.
SECTIONS = ("Output", "Significance", "Groups and weights", "What counts", "The ranking", "Reading files", "Running")


class Flag(click.Option):
    def __init__(self, *arguments: Any, section: str = "Options", **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.section = section


class Command(click.Command):
    """Its help is in sections, and its function gets only the flags that were given."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", "Options")].append(record)
        for title in sorted(sections, key=lambda title: SECTIONS.index(title) if title in SECTIONS else -1):
            with formatter.section(title):
                formatter.write_dl(sections[title])

    def invoke(self, ctx: click.Context) -> Any:
        given = {name: value for name, value in ctx.params.items() if value not in (None, ()) and value is not False}
        if given.pop("complete", False) and given.setdefault("missing", "zero") != "zero":
            raise click.UsageError("-c means --missing zero, so it cannot go with another --missing.", ctx)
        # A wrong name is found before pandas loads. Scores without runs may have any names.
        if "measures" in given and "scores" not in given:
            given["measures"] = rankeval.parse_measures(given["measures"], given.get("convention", "trec_eval-10"))
        ctx.params = given
        return super().invoke(ctx)


def command(name: str, short_help: str) -> Decorator:
    return click.command(name, cls=Command, short_help=short_help)


def of(kind: Any) -> Decorator:
    """A flag for each option of this kind."""

    def add(function: Any) -> Any:
        for name, option in reversed(declared(kind).items()):
            if name == "missing":
                text = "The same as --missing zero."
                click.option("-c", "complete", is_flag=True, help=text, cls=Flag, section=option.section)(function)
            if option.has_flag:
                _flag(name, option)(function)
        return function

    return add


def _flag(name: str, option: Option) -> Decorator:
    names = [*filter(None, [option.short]), f"--{name.replace('_', '-')}"]
    common: dict[str, Any] = {"cls": Flag, "section": option.section}
    if option.type is bool:
        return click.option(*names, is_flag=True, help=option.described(), **common)

    def convert(context: click.Context, flag: click.Parameter, texts: tuple[str, ...]) -> Any:
        values = tuple(dict.fromkeys(_value(text, names[-1], option) for text in texts))
        if len(values) > 1 and not option.repeatable:
            raise click.UsageError(f"{names[-1]} is given more than once, and takes one value.", context)
        return values if option.repeatable or not values else values[0]

    text = option.described() + " Repeatable." * option.repeatable
    return click.option(*names, multiple=True, metavar=option.metavar, callback=convert, help=text, **common)


def _value(text: str, flag: str, option: Option) -> Any:
    value: Any = text.lower() if option.choices else text
    with suppress(ValueError):  # The rule then refuses the text, in its own words.
        value = option.rule.from_text(text) if option.rule else value
    option.require(flag, value)
    return value


def _load_plugins(context: click.Context, parameter: click.Parameter, paths: tuple[str, ...]) -> None:
    for path in paths:
        runpy.run_path(path)


def qrels_and_runs(function: Any) -> Any:
    return click.argument("qrels")(click.argument("runs", metavar="RUN...", nargs=-1, required=True)(function))


plugins = click.option(
    "--plugin",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False),
    callback=_load_plugins,
    expose_value=False,
    help="A Python file that defines measures of your own.",
)


def measures(function: Any) -> Any:
    text = f"A measure in any tool's spelling. Repeatable. Default: {', '.join(DEFAULT_MEASURES)}."
    return click.option("-m", "--measure", "measures", multiple=True, metavar="NAME", help=text)(plugins(function))
