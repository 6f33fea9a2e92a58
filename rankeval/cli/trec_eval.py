import click

from rankeval import __version__
from rankeval.cli import console


class _Unparsed(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["arguments"] = args
        return []


@click.command("trec-eval", cls=_Unparsed, short_help="Take trec_eval's flags, and print its output.")
def command(arguments: list[str]) -> None:
    from rankeval.tasks.trec_flags import parse_flags, split_flags

    given, _ = split_flags(arguments)
    if "h" in given:
        return console.show(_help(given.get("m", [])))
    if "v" in given:
        version = "9.0.8" if given.get("convention", [""])[-1] == "trec_eval-9" else "10.0"
        return console.say(f"trec_eval version {version}, as done by rankeval {__version__}")
    flags = parse_flags(arguments)

    from rankeval.tasks.trec_eval import trec_eval_lines

    lines, problems = trec_eval_lines(flags)
    console.say_problems(problems)
    console.show("".join(lines))


def _help(names: list[str]) -> str:
    from rankeval.measures import catalog
    from rankeval.measures.names import measures_named
    from rankeval.measures.trec_sets import TEXT_ROWS
    from rankeval.tasks.trec_flags import FLAGS

    lines = [
        "Usage: rankeval trec-eval [OPTIONS] QRELS RUN",
        "",
        "  Behave as trec_eval 10.0, with its exit statuses.",
        "",
        "Options:",
    ]
    for short, long, value, text in FLAGS:
        lines += [f"  {f'-{short}, ' if short else ''}--{long} {value}".rstrip(), f"        {text}."]
    measures = [
        measure for name in names if name.partition(".")[0] not in TEXT_ROWS for measure in measures_named(name)
    ]
    return "\n".join([*lines, "", *(catalog.describe(measure, 80) for measure in measures)])
