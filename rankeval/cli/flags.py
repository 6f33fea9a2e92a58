"""Flags, made from the declarations of options."""

import inspect
import runpy
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

import rankeval
from rankeval.digests import digest_ahead
from rankeval.options.declaration import Option, as_tuple, declared, flags_for
from rankeval.options.scoring import DEFAULT_MEASURES

Decorator = Callable[[Any], Any]

# Any other section comes first, since it is particular to its command.
SECTIONS = ("Output", "Significance", "Groups and weights", "What counts", "The ranking", "Reading files", "Running")


class Flag(click.Option):
    def __init__(self, *arguments: Any, section: str = "Options", is_common: bool = True, **more: Any) -> None:
        super().__init__(*arguments, **more)
        self.section = section
        self.is_common = is_common


def _is_common(parameter: click.Parameter) -> bool:
    return parameter.is_common if isinstance(parameter, Flag) else isinstance(parameter, click.Option)


class TwoHelps(click.Command):
    """-h fits on a screen. --help has everything, with the options in sections."""

    def __init__(self, *arguments: Any, **more: Any) -> None:
        super().__init__(*arguments, **more)
        brief = Flag(["-h"], is_flag=True, is_eager=True, expose_value=False, is_common=False, callback=self._brief)
        brief.help = "Show only the common options."
        self.params.append(brief)

    def _brief(self, ctx: click.Context, flag: click.Parameter, is_given: bool) -> None:
        if not is_given or ctx.resilient_parsing:
            return
        formatter = ctx.make_formatter()
        self.format_usage(ctx, formatter)
        with formatter.indentation():
            formatter.write_text(inspect.cleandoc(self.help or "").partition("\n\n")[0])
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)
        elif records := [each.get_help_record(ctx) for each in self.params if _is_common(each)]:
            formatter.write_paragraph()
            with formatter.indentation():
                formatter.write_dl(list(filter(None, records)), col_max=22)
        click.echo(f"{formatter.getvalue()}\nFor the rest: {ctx.command_path} --help")
        ctx.exit()

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[getattr(parameter, "section", "Options")].append(record)
        for title in sorted(sections, key=lambda title: SECTIONS.index(title) if title in SECTIONS else -1):
            with formatter.section(title):
                formatter.write_dl(sections[title])
        if isinstance(self, click.Group):
            self.format_commands(ctx, formatter)


class Command(TwoHelps):
    """Its function gets only the flags that were given."""

    def invoke(self, ctx: click.Context) -> Any:
        given = {name: value for name, value in ctx.params.items() if value not in (None, ()) and value is not False}
        if given.pop("complete", False) and given.setdefault("missing", "zero") != "zero":
            raise click.UsageError("-c means --missing zero, so it cannot go with another --missing.", ctx)
        if given.get("workers") != 1:
            arguments = [given.get(each.name or "") for each in self.params if isinstance(each, click.Argument)]
            digest_ahead([path for argument in arguments for path in as_tuple(argument)])
        # A wrong name is found before pandas loads. Scores without runs may have any names,
        # and a gate must see the error itself, to say in its comment that nothing was decided.
        if "measures" in given and not {"scores", "max_drop"} & given.keys():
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
                place: dict[str, Any] = {"section": option.section, "is_common": False}
                click.option("-c", "complete", is_flag=True, help=text, cls=Flag, **place)(function)
            if option.has_flag:
                _flag(name, option)(function)
        return function

    return add


def _flag(name: str, option: Option) -> Decorator:
    names = flags_for(name, option)
    common: dict[str, Any] = {
        "cls": Flag,
        "section": option.section,
        "is_common": option.is_common or bool(option.short),
    }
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
    cls=Flag,
    is_common=False,
    help="A Python file that defines measures of your own.",
)


def measures(function: Any) -> Any:
    text = f"A measure in any tool's spelling. Repeatable. Default: {', '.join(DEFAULT_MEASURES)}."
    return click.option("-m", "--measure", "measures", multiple=True, metavar="NAME", help=text)(plugins(function))
