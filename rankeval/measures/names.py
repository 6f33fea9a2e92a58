"""From a name in any tool's spelling to measures with checked parameters."""

import ast
import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rankeval.errors import MeasureError, UnknownMeasureError, quoted
from rankeval.measures import trec_sets
from rankeval.measures.conventions import CONVENTIONS
from rankeval.measures.registry import REGISTRY, Measure
from rankeval.options.scoring import ConventionName

GENERAL = re.compile(r"(?P<base>[\w-]+?)(\((?P<given>.*)\))?(@(?P<at>[^-]*|-.*))?(-l(?P<level>\d+))?")
RANX_RBP = re.compile(r"(?P<base>\w+)[.@](?P<digits>\d+)(-l(?P<level>\d+))?")
SEVERAL_CUTOFFS = re.compile(r"(?P<base>.+)@(?P<at>[\d.]+(, *[\d.]+)+)(?P<level>(-l\d+)?)")
ACCURACY_AT = re.compile(r"accuracy((\(.*\))?@.*|\(.*cutoff.*\))", re.IGNORECASE)
TOP_K_ACCURACY = re.compile(r"top_?(\d+)_accuracy", re.IGNORECASE)

Matches = Callable[[str, str], bool]


@dataclass(frozen=True)
class Request:
    """One column: its label, and the parameters that the name gave. `printed` is trec_eval's row name."""

    label: str
    measure: Measure
    given: dict[str, Any]
    printed: str = ""

    @property
    def meaning(self) -> str:
        """The same for any two spellings."""
        return f"{self.measure.name} {sorted((self.measure.defaults | self.given).items())}"


def parse_all(names: Any, convention: ConventionName) -> list[Request]:
    """Names, sets of names and ir-measures' objects. A label that comes twice gives one column."""
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    requests: dict[str, Request] = {}
    for name in listed:
        for member in _expanded(name, convention):
            requests |= {request.label: request for request in parse(member)}
    if not requests:
        raise MeasureError("No measure was given.")
    return list(requests.values())


def _expanded(name: Any, convention: ConventionName) -> list[Any]:
    if isinstance(name, str) and name.lower() in trec_sets.SETS:
        return [each for each in trec_sets.members(name.lower(), convention) if each not in trec_sets.TEXT_ROWS]
    if isinstance(name, str) and (cutoffs := SEVERAL_CUTOFFS.fullmatch(name.strip())):
        names = [f"{cutoffs['base']}@{cutoff.strip()}{cutoffs['level']}" for cutoff in cutoffs["at"].split(",")]
    else:
        names = [name]
    accuracy = ACCURACY_AT.fullmatch(name.strip()) if isinstance(name, str) else None
    if accuracy and not CONVENTIONS[convention].follows_providers:
        raise MeasureError(
            f"{quoted(name)} is ambiguous. Write Success{accuracy[1]} for what BEIR and sentence-transformers mean: "
            f"a relevant document is in the top k. Write PairAccuracy{accuracy[1]} for ir-measures' measure of pairs."
        )
    return names


def parse(name: Any) -> list[Request]:
    """An exact spelling wins, trec_eval's first. Another letter case will do if it is unambiguous."""
    if not isinstance(name, str):
        return [name if isinstance(name, Request) else _from_object(name)]
    name = name.strip()
    if top_k := TOP_K_ACCURACY.fullmatch(name):
        return [replace(request, label=name) for request in parse(f"Success@{top_k[1]}")]
    trec_sets.require_number(name)
    failures: list[MeasureError] = []
    if exact := next(_readings(name, str.__eq__, failures), None):
        return exact
    loose = [] if failures else list(_readings(name, lambda one, other: one.lower() == other.lower(), failures))
    meanings = {repr([(each.measure.name, each.given) for each in requests]) for requests in loose}
    if len(meanings) > 1:
        rivals = " or ".join(dict.fromkeys(_spellings_like(name, cutoff=1)))
        raise MeasureError(f"{quoted(name)} could be {rivals}, which differ. Use the exact letter case.")
    if not loose:
        raise failures[0] if failures else _unknown(name)
    return loose[0]


def _readings(name: str, matches: Matches, failures: list[MeasureError]) -> Iterator[list[Request]]:
    for reading in (_as_trec, _as_own, _as_ranx, _as_printed):
        for measure in REGISTRY.values():
            try:
                if requests := reading(name, measure, matches):
                    yield requests
            except MeasureError as failure:
                failures.append(failure)
            except ValueError, SyntaxError, OverflowError, TypeError, RecursionError:
                message = f"The parameters of {quoted(name)} cannot be read. See: rankeval measures {measure.name}"
                failures.append(MeasureError(message))


def _as_trec(name: str, measure: Measure, matches: Matches) -> list[Request]:
    """`P.5,10`, `ndcg.1=3,2=9`"""
    base, dot, text = name.partition(".")
    spelling = next((known for known in measure.trec if matches(known, base)), None)
    return [] if spelling is None else _trec_requests(name, measure, spelling, text if dot else None)


def _as_printed(name: str, measure: Measure, matches: Matches) -> list[Request]:
    """`P_5`, `iprec_at_recall_0.10`"""
    for spelling, takes in measure.trec.items():
        base, text = name[: len(spelling) + 1], name[len(spelling) + 1 :]
        if takes and matches(f"{spelling}_", base) and re.match(r"[-.\d]|\w=", text):
            return _trec_requests(name, measure, spelling, text)
    return []


def _trec_requests(name: str, measure: Measure, spelling: str, text: str | None) -> list[Request]:
    takes = measure.trec[spelling]
    if isinstance(takes, tuple):
        values = takes if text is None else sorted({float(part) for part in text.split(",")})
        requests = []
        for value in values:
            is_cutoff = measure.at == "cutoff"
            printed = f"{spelling}_{int(value)}" if is_cutoff else f"{spelling}_{f'{value:.2f}'[:8]}"
            label = printed if is_cutoff or round(value, 2) == value else f"{spelling}_{value}"
            given = _checked(name, measure, {str(measure.at): int(value) if is_cutoff else value})
            requests.append(Request(label, measure, given, printed))
        return requests if len(requests) > 1 else [replace(requests[0], label=name)]
    if text is None:
        return [Request(name, measure, {}, spelling)]
    if takes is None:
        raise MeasureError(f"{spelling} takes nothing after a dot. See: rankeval measures {measure.name}")
    return [Request(name, measure, _checked(name, measure, takes(text)), f"{spelling}_{text}")]


def _as_own(name: str, measure: Measure, matches: Matches) -> list[Request]:
    """`nDCG@10`, `AP(rel=2)`"""
    found = GENERAL.fullmatch(name)
    if not found or not any(matches(known, found["base"]) for known in (measure.name, *measure.aliases)):
        return []
    return [_general_request(name, measure, found, {})]


def _as_ranx(name: str, measure: Measure, matches: Matches) -> list[Request]:
    """`ndcg_burges@10`, `map-l2`, `rbp.80`"""
    for spelling, fixed in measure.ranx.items():
        if "p" in measure.parameters:
            if (found := RANX_RBP.fullmatch(name)) and matches(spelling, found["base"]):
                return [_general_request(name, measure, found, {"p": float(f"0.{found['digits']}")})]
        elif (found := GENERAL.fullmatch(name)) and matches(spelling, found["base"]):
            return [_general_request(name, measure, found, dict(fixed))]
    return []


def _general_request(name: str, measure: Measure, found: re.Match[str], given: dict[str, Any]) -> Request:
    parts = found.groupdict()
    if parts.get("given"):
        call = ast.parse(f"f({parts['given']})", mode="eval").body
        if not isinstance(call, ast.Call) or call.args:
            raise ValueError
        given |= {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in call.keywords}
    if parts.get("at") is not None:
        if measure.at is None:
            raise MeasureError(f"{quoted(name)}: {measure.name} takes no cutoff. -M cuts every ranking.")
        given[measure.at] = int(parts["at"]) if parts["at"].strip().isdigit() else float(parts["at"])
    if parts["level"]:
        given["min_grade" if "min_grade" in measure.parameters else "rel"] = int(parts["level"])
    return Request(name, measure, _checked(name, measure, given))


def _from_object(given: Any) -> Request:
    """ir-measures prints its objects in a way that loses some parameters, so they are read directly."""
    known = getattr(given, "NAME", None)
    measure = next((each for each in REGISTRY.values() if known in (each.name, *each.aliases)), None)
    if measure is None:
        raise UnknownMeasureError(f"{quoted(given)} is no measure. Give a name, or one of ir-measures' objects.")
    return Request(str(given), measure, _checked(str(given), measure, given.params))


def _checked(name: str, measure: Measure, given: dict[str, Any]) -> dict[str, Any]:
    checked = {}
    for key, value in given.items():
        if key not in measure.parameters:
            known = ", ".join(measure.parameters)
            raise MeasureError(f"{quoted(name)}: {measure.name} has no parameter {key}. It takes {known}.")
        try:
            checked[key] = measure.parameters[key].convert(value)
        except ValueError, OverflowError:
            rule = measure.parameters[key].rule
            raise MeasureError(f"{quoted(name)}: {key} must be {rule}, not {value!r}.") from None
    for key in measure.parameters.keys() - measure.defaults.keys() - checked.keys():
        example = (
            f"{measure.name}@{10 if key == 'cutoff' else 0.5}" if key == measure.at else f"{measure.name}({key}=...)"
        )
        raise MeasureError(f"{quoted(name)} needs a {key}, as in {example}.")
    return checked


def spellings_of(measure: Measure) -> list[str]:
    return list(dict.fromkeys([measure.name, *measure.aliases, *measure.trec, *measure.ranx]))


def measures_named(name: str) -> list[Measure]:
    """What a name refers to, with or without its parameters."""
    with suppress(MeasureError):
        return list(dict.fromkeys(request.measure for request in parse_all(name, "trec_eval-10")))
    found = [each for each in REGISTRY.values() if name.lower() in map(str.lower, spellings_of(each))]
    return found or [request.measure for request in parse(name)]


def _spellings_like(name: str, cutoff: float) -> list[str]:
    base = re.split(r"[.@(]|_(?=\d)", name)[0]
    known = [spelling for each in REGISTRY.values() for spelling in spellings_of(each)] + list(trec_sets.SETS)
    lowered = {spelling.lower() for spelling in known}
    # Letters that changed places are the commonest slip, and difflib rates them poorly in short names.
    close = [each for each in sorted(lowered) if sorted(each) == sorted(base.lower()) and cutoff < 1]
    close = close or difflib.get_close_matches(base.lower(), sorted(lowered), 2, cutoff)
    return [spelling + name[len(base) :] for each in close for spelling in known if spelling.lower() == each]


def _unknown(name: str) -> MeasureError:
    if glued := re.fullmatch(r"([A-Za-z_]+?)[-_. ]?(\d+)", name):
        close = _spellings_like(f"{glued[1]}@{glued[2]}", cutoff=0.6)
    else:
        close = _spellings_like(name, cutoff=0.6)
    if len(several := re.split(r"[ ,;]+(?=[A-Za-z])", name)) > 1 and "(" not in name:
        close = [" ".join(f"-m {each}" for each in several)]
    advice = f"Did you mean {close[0]}? " if close else ""
    return UnknownMeasureError(f"There is no measure {quoted(name)}. {advice}rankeval measures lists them all.")
