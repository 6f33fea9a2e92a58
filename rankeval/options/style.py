"""How numbers look in the tables that people read."""

from typing import TypedDict


class StyleOptions(TypedDict, total=False):
    pass
