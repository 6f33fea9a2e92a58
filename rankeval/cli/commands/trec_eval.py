import click

import rankeval
from rankeval.cli import console


class _Unparsed(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.params["arguments"] = args
        return []


@click.command("trec-eval", cls=_Unparsed, short_help="Take trec_eval's flags, and print its output.")
def command(arguments: list[str]) -> None:
    console.show(rankeval.trec_eval(arguments, listener=console.Console()))
