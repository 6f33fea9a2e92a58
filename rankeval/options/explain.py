"""The options of `explain`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from rankeval.options.declaration import COUNT, Option
from rankeval.options.judgments import TextOptions
from rankeval.options.output import OutputOptions
from rankeval.options.running import ListenerOption
from rankeval.options.scoring import ScoringOptions

_which = partial(Option, "Queries to explain", is_common=True)


class ExplainOptions(ScoringOptions, TextOptions, ListenerOption, OutputOptions, total=False):
    query: Annotated[str | int | Sequence[str | int], _which("The query to explain", (), metavar="ID", repeatable=True)]
    worst: Annotated[int | None, _which("The N lowest queries; with two runs, the N largest falls", rule=COUNT)]
    top: Annotated[int, Option("Output", "Rows to show for a query on the terminal", 20, COUNT)]
