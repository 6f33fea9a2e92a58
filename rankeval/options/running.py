"""Where a batch of runs is scored, whether it is checked, and who hears of it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

from rankeval.errors import Listener
from rankeval.options.declaration import COUNT, Option

_running = partial(Option, "Running")
_in_python = partial(_running, has_flag=False)


class ListenerOption(TypedDict, total=False):
    listener: Annotated[Listener | None, _in_python("Hears of every problem, in place of Python's warnings")]


class BatchOptions(ListenerOption, total=False):
    scheduler: Annotated[str | None, _running("Score the runs on this Dask cluster", metavar="ADDRESS")]
    executor: Annotated[Any, _in_python("A Dask `Client` to score the runs on")]
    progress: Annotated[Callable[[int, int], None] | None, _in_python("Called with the runs done, and their total")]


class RunningOptions(BatchOptions, total=False):
    errors: Annotated[Literal["raise", "collect"], _in_python("What becomes of a bad run", "raise")]
    check: Annotated[bool, _running("Compare every value with ir-measures before writing", False, is_common=True)]
    check_sample: Annotated[int | None, _running("Check only N seeded random queries of each run", rule=COUNT)]
