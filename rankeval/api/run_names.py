"""Finds the run that a user means by a name or a path."""

import os
import unicodedata
from collections.abc import Sequence

from rankeval.errors import UsageError, quoted, some
from rankeval.evaluation.scores import Scores
from rankeval.options.types import PathLike
from rankeval.readers.sources import label_of
from rankeval.reports import files


def name_key(name: str) -> str:
    """One spelling of a name. Windows users type backslashes, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def places_named(typed: str, names: Sequence[str]) -> list[int]:
    """Those spelled exactly as typed, or else those that are the same name in another spelling."""
    exact = [place for place, name in enumerate(names) if name == typed]
    return exact or [place for place, name in enumerate(names) if name_key(name) == name_key(typed)]


def places_at(typed: str, paths: Sequence[str]) -> list[int]:
    """The same for paths, which may be relative or lead through links."""
    identities = [files.identity(path) for path in paths]
    return places_named(files.identity(typed), identities) or places_named(files.identity(name_key(typed)), identities)


def place_of(run: PathLike, scores: Scores) -> int:
    """A baseline is known by its name, or by the path that it came from."""
    names = [each.name for each in scores.runs]
    typed = os.fspath(run)
    places = places_named(typed, names) or places_at(typed, [each.file for each in scores.runs])
    if not places:
        raise UsageError(f"The baseline {quoted(label_of(typed))} is not one of the runs: {some(names, limit=10)}.")
    if len(places) > 1:
        meant = some([names[place] for place in places], limit=10)
        raise UsageError(f"The baseline {quoted(label_of(typed))} could be any of {meant}. Give one of these names.")
    return places[0]
