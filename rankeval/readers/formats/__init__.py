"""Each format as a `Table`: the names that it has, and its rows in batches."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Only until its importers have moved."""
    if name not in ("read_blocks", "will_be_skipped", "read_text"):
        raise AttributeError(name)
    return getattr(import_module("rankeval.readers." + ("streams" if name == "read_text" else "blocks")), name)
