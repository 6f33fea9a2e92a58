"""Finds the run that a user means by a name or a path."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence

from rankeval.errors import UsageError, quoted, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.scores import Scores
from rankeval.io.sources import identity, is_url, label_of
from rankeval.options.types import PathLike


def name_key(name: str) -> str:
    """One spelling of a name. Windows users type backslashes, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def finder(names: Sequence[str]) -> Callable[[str], list[int]]:
    """Finds those that are spelled exactly as typed, or else those that are the same name in another spelling."""
    exact = defaultdict(list)
    alike = defaultdict(list)
    for place, name in enumerate(names):
        exact[name].append(place)
        alike[name_key(name)].append(place)
    return lambda typed: exact.get(typed) or alike.get(name_key(typed), [])


def places_named(typed: str, names: Sequence[str]) -> list[int]:
    return finder(names)(typed)


def places_at(typed: str, paths: Sequence[str]) -> list[int]:
    """The same for paths, which may be relative or lead through links."""
    identities = [identity(path) for path in paths]
    return places_named(identity(typed), identities) or places_named(identity(name_key(typed)), identities)


def place_of(run: PathLike, scores: Scores, is_gate: bool = False) -> int:
    """A baseline is known by its name, by the path that it came from, or as REPORT/NAME.

    A gate takes no name that could mean another run, since a candidate taken for the baseline would pass.
    """
    names = [each.name for each in scores.runs]
    typed = os.fspath(run)
    by_name = places_named(typed, names)
    by_path = places_at(typed, [each.file for each in scores.runs])
    places = by_name or by_path or places_named(typed, [f"{each.file}/{each.name}" for each in scores.runs])
    if not places:
        raise UsageError(f"The baseline {quoted(label_of(typed))} is not one of the runs: {some(names, limit=10)}.")
    if is_gate:
        namesakes = [place for place, name in enumerate(names) if name_key(name).endswith(f"/{name_key(typed)}")]
        if by_path:  # A whole path does not mean a file in another directory, but it may mean a saved run.
            namesakes = [
                place for place in namesakes if name_key(names[place]) not in name_key(scores.runs[place].file)
            ]
        places = list(dict.fromkeys([*places, *by_path, *namesakes]))
    if len(places) > 1:
        raise ambiguous(typed, [_in_full(scores.runs[place], scores) for place in places])
    return places[0]


def is_unlisted(baseline: PathLike, names: Sequence[str], paths: Sequence[str], is_gate: bool) -> bool:
    """Whether it is a file that is none of these runs. A name comes before a file, but a gate refuses to choose."""
    typed = os.fspath(baseline)
    if places_at(typed, paths):
        return False
    namesakes = places_named(typed, names) if len(names) > 1 else []  # The only run cannot be its own baseline.
    if namesakes and is_gate and os.path.isfile(typed):
        path = paths[namesakes[0]]
        raise ambiguous(typed, [as_path(typed), as_path(path) if os.path.exists(path) else f"{path}/{typed}"])
    is_somewhere = is_url(typed) or typed == "-" or "=" in typed or os.path.exists(os.path.expanduser(typed))
    return is_somewhere and not namesakes


def _in_full(run: ScoredRun, scores: Scores) -> str:
    """A spelling that means this run alone."""
    if sum(each.file == run.file for each in scores.runs) > 1:
        return f"{run.file}/{run.name}"
    return as_path(run.file) if os.path.exists(run.file) else run.name


def as_path(path: str) -> str:
    """A path that cannot be taken for a name."""
    return path if os.path.isabs(path) or is_url(path) or path.startswith(("./", "../")) else f"./{path}"


def ambiguous(typed: str, meanings: list[str]) -> UsageError:
    could_be = some(meanings, limit=10)
    return UsageError(f"The baseline {quoted(label_of(typed))} is ambiguous. Give --baseline as one of {could_be}.")
