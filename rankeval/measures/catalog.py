"""The registry in words: for the terminal, and for the measure reference."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from rankeval.measures import FAMILIES
from rankeval.measures.registry import REGISTRY, Measure
from rankeval.measures.trec_sets import SETS

SUMMARIES = {"mean": "", "sum": "Summed over queries.", "geometric": "Summarised by the geometric mean."}


def family_of(measure: Measure) -> str:
    return str(sys.modules[measure.formula.__module__].__doc__) if measure.is_built_in else "Your own"


def families() -> Iterator[tuple[str, list[Measure]]]:
    for title in (*(str(family.__doc__) for family in FAMILIES), "Your own"):
        if members := [measure for measure in REGISTRY.values() if family_of(measure) == title]:
            yield title, members


def usage(measure: Measure) -> str:
    if measure.at is None:
        return measure.name
    at = "@k" if measure.at == "cutoff" else "@x"
    return measure.name + (f"[{at}]" if measure.at in measure.defaults else at)


def _other_names(measure: Measure) -> list[tuple[str, list[str]]]:
    trec = [
        name + (".LIST" if isinstance(takes, tuple) else "[.PARAMS]" if takes else "")
        for name, takes in measure.trec.items()
    ]
    names = [("also", list(measure.aliases)), ("trec_eval", trec), ("ranx", list(measure.ranx))]
    return [(tool, spellings) for tool, spellings in names if spellings]


def _parameters(measure: Measure) -> Iterator[tuple[str, str]]:
    for name, parameter in measure.parameters.items():
        default = measure.defaults.get(name)
        note = (
            "required"
            if name not in measure.defaults
            else "optional"
            if default in (None, ())
            else f"default {default!r}"
        )
        yield name, f"{parameter.help}{'. ' * bool(parameter.help)}{parameter.rule.capitalize()}; {note}."


def _paragraphs(measure: Measure) -> list[str]:
    return [
        " ".join(text.split()) for text in (*measure.definition.split("\n\n"), SUMMARIES[measure.aggregate]) if text
    ]


def overview(width: int) -> str:
    lines = []
    for title, members in families():
        lines += ["", title]
        for measure in members:
            start = f"  {usage(measure):<19} "
            summary = next(iter(_paragraphs(measure)), "(no definition)")
            lines.append(textwrap.fill(summary, width, initial_indent=start, subsequent_indent=" " * 22))
    closing = f"Sets: {', '.join(SETS)}. For spellings and parameters, run: rankeval measures NAME"
    return "\n".join([*lines[1:], "", textwrap.fill(closing, width), ""])


def describe(measure: Measure, width: int) -> str:
    def fill(text: str, hanging: int = 2) -> str:
        return textwrap.fill(text, width, initial_indent="  ", subsequent_indent=" " * hanging)

    names = [fill(f"{tool}: {', '.join(spellings)}") for tool, spellings in _other_names(measure)]
    parameters = [fill(f"{name:<12} {text}", 15) for name, text in _parameters(measure)]
    parts = [usage(measure), *map(fill, _paragraphs(measure)), "\n".join(names), "\n".join(parameters)]
    return "\n\n".join(filter(None, parts)) + "\n"


def reference() -> str:
    """Markdown. A parameter that several measures share is explained once, and the page's introduction has the rest."""
    uses = Counter(entry for measure in REGISTRY.values() for entry in _parameters(measure))
    is_shared = {entry: count > 2 for entry, count in uses.items() if entry[0] not in ("cutoff", "judged_only")}
    parts = ["## Shared parameters", _listed(entry for entry in is_shared if is_shared[entry])]
    for title, members in families():
        parts.append(f"## {title}")
        for measure in members:
            names = "; ".join(f"{tool} `{'`, `'.join(spellings)}`" for tool, spellings in _other_names(measure))
            entries = [entry for entry in _parameters(measure) if entry in is_shared]
            shared = ", ".join(f"`{name}`" for name, text in entries if is_shared[name, text])
            facts = [
                f"Names: {names}." * bool(names),
                f"Takes {shared}." * bool(shared),
                "In ir-measures." * bool(measure.provider),
            ]
            text = " ".join(_paragraphs(measure)).replace(" * ", " \\* ")
            own = _listed(entry for entry in entries if not is_shared[entry])
            parts += [f"### {usage(measure)}", text, " ".join(filter(None, facts)), own]
    return "\n\n".join(filter(None, parts)) + "\n"


def _listed(parameters: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- `{name}`: {text}" for name, text in parameters)
