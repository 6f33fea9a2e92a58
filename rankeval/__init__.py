"""Fast batch evaluation of TREC-format runs.

Names are imported on first use, so that the command line starts without pandas.
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from rankeval.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    # `from rankeval import provenance` asks here before it imports the module of that name.
    if (name.startswith("_") and name != "__all__") or find_spec(f"rankeval.{name}"):
        raise AttributeError(name)
    return getattr(import_module("rankeval.api"), name)


def __dir__() -> list[str]:
    return ["__version__", *import_module("rankeval.api").__all__]
