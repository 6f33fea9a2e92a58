"""Gathers the commands, and turns errors into messages and exit statuses."""

import gc
import os
import sys
from typing import Any

import click

from rankeval import __version__
from rankeval.cli import compare, evaluate, explain, measures, report, trec_eval, validate, verify
from rankeval.cli.console import say, say_problems
from rankeval.errors import CheckError, RankevalError

INTERRUPTED, CLOSED_PIPE = 130, 141


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except CheckError as error:
            say_problems(error.problems)
            say(f"{error}\nNo report was written.")
            status = 1
        except RankevalError as error:
            say(f"Error: {error}")
            status = getattr(error, "status", 2)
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="rankeval")
def main() -> None:
    """Score TREC-format runs against relevance judgments.

    Exit status: 0 for success; 1 if a check, validation, verification or gate failed; 2 for wrong
    usage or unusable input.
    """


for module in (evaluate, validate, verify, compare, explain, report, measures, trec_eval):
    main.add_command(module.command)


def run() -> None:
    """The program's entry point. It owns its process, so it may tune and end it."""
    # -j is to bound all threads, and these libraries would start pools of their own.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "ARROW_IO_THREADS"):
        os.environ[name] = "1"
    # Imports make many objects and no garbage, so looking for cycles that often only costs time.
    gc.set_threshold(200_000)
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
