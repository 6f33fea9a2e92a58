"""Gathers the commands, and turns errors into messages and exit statuses."""

import gc
import os
import pkgutil
import signal
import sys
from importlib import import_module
from typing import Any

import click

from rankeval import __version__
from rankeval.cli import commands
from rankeval.cli.console import ProgressBars, say
from rankeval.cli.flags import TwoHelps
from rankeval.errors import ON_COMMAND_LINE, CheckError, RankevalError
from rankeval.progress import DISPLAY

INTERRUPTED = 130
CLOSED_PIPE = 141
TERMINATED = 143

PURPOSES = {
    "Score and compare": ("eval", "compare", "suite", "explain", "diff"),
    "Run a campaign": ("validate", "pool", "merge", "agree", "report"),
    "Look up, and match other tools": ("measures", "verify", "trec-eval"),
}


class _Terminated(KeyboardInterrupt):
    """SIGTERM unwinds like Ctrl-C, so that no temporary file stays behind."""


def _terminate(*_: object) -> None:
    raise _Terminated


class _Commands(TwoHelps, click.Group):
    """A command's module is imported only when it is wanted."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for purpose, names in PURPOSES.items():
            with formatter.section(purpose):
                found = [(name, self.get_command(ctx, name)) for name in names]
                formatter.write_dl([(f"{name:<9}", command.short_help or "") for name, command in found if command])

    def invoke(self, ctx: click.Context) -> Any:
        ctx.with_resource(ON_COMMAND_LINE.set(True))
        ctx.with_resource(DISPLAY.set(ProgressBars() if sys.stderr.isatty() else None))
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except RankevalError as error:
            say(f"{error}\nNo report was written." if isinstance(error, CheckError) else f"Error: {error}")
            status = error.status
        except _Terminated:
            status = TERMINATED
        except KeyboardInterrupt:
            status = INTERRUPTED
        except BrokenPipeError:
            status = CLOSED_PIPE
        except MemoryError:
            say("Error: there is not enough memory. Try fewer workers, with -j.")
            status = 2
        except OSError as error:
            say(f"Error: {error.strerror or error}.")
            status = 2
        ctx.exit(status or 0)


@click.group(cls=_Commands, context_settings={"max_content_width": 100})
@click.version_option(__version__, prog_name="rankeval")
def main() -> None:
    """Score TREC-format runs against relevance judgments.

    Exit status: 0 for success; 1 if a check, validation, verification or gate failed; 2 for wrong
    usage or unusable input.
    """


def run() -> None:
    """The program's entry point. It owns its process, so it may tune and end it."""
    # -j is to bound all threads, and these libraries would start pools of their own.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "ARROW_IO_THREADS"):
        os.environ[name] = "1"
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # What numpy frees, Arrow can use.
    # Imports make many objects and no garbage, so looking for cycles that often only costs time.
    gc.set_threshold(200_000)
    signal.signal(signal.SIGTERM, _terminate)
    try:
        main(prog_name="rankeval")
    except SystemExit as ending:
        if "fsspec" in sys.modules or "distributed" in sys.modules:
            raise
        _leave(ending.code)
    except Exception:  # A fault of ours or of a plugin must not pass for a failed check or gate.
        sys.excepthook(*sys.exc_info())
        _leave(2)


def _leave(status: Any) -> None:
    """Taking pandas apart at exit would add a tenth to a short job, and everything is closed by now."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            status = status or CLOSED_PIPE
    os._exit(status or 0)
