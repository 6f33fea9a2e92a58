"""Every kind of chart, defined once for the page and for the files of figures.

A plot holds no data. It reads the rows that are named `ROWS`, whose fields each method lists. Those fields have
fixed names, since Vega would take a dot or a bracket in a measure's name for a path.
"""

from dataclasses import dataclass
from typing import Any

import altair as alt

from rankeval.errors import counted
from rankeval.reports.terminal.tables import Style

ROWS = "rows"
MOST_QUERY_LABELS = 100
MOST_QUERY_MARKS = 2500
ROW_HEIGHT = 16
HEIGHT = 260
# These can be told apart on white and on black, and by readers who confuse red and green.
BLUE = "#2f7ed8"
ORANGE = "#e0781c"
GREY = "#8a94a0"
SERIES = [BLUE, ORANGE, "#12a37f", "#c75fa3", "#7d62d1", "#b59a00", "#3db4d8", "#a5573a"]
SHAPES = ["circle", "square", "triangle-up", "diamond", "cross", "triangle-down", "triangle-right", "triangle-left"]
# Vega groups rows in plain objects, and fails on a name that every JavaScript object has. Such a name gets a space.
KEY_FIELDS = ("run", "label", "query_id", "kind", "column")
INHERITED_NAMES = "__.+__|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"

Plot = alt.Chart | alt.LayerChart


def theme(ink: str, paper: str | None = None) -> dict[str, Any]:
    """Vega-Lite's settings, with text and background in these colours."""
    text = {"labelColor": ink, "titleColor": ink, "labelFontSize": 11, "titleFontSize": 12, "labelLimit": 0}
    lines = {"domainColor": GREY, "tickColor": GREY, "gridColor": GREY, "gridOpacity": 0.2}
    return {
        "font": "Helvetica, Arial, sans-serif",
        "background": paper,
        "view": {"stroke": None},
        "mark": {"aria": False},
        "title": {"color": ink, "fontSize": 12, "fontWeight": "normal", "anchor": "start"},
        "axis": text | lines | {"titleFontWeight": "normal", "titlePadding": 8},
        "axisQuantitative": {"tickCount": 7},
        "legend": text | {"orient": "top", "title": None, "direction": "horizontal", "symbolOpacity": 1, "columns": 3},
    }


def spec_of(plot: Plot) -> dict[str, Any]:
    """As a part of a chart, it is left alone by the theme and data settings of the user's own Altair."""
    return plot.to_dict(validate=False, context={"top_level": False, "pre_transform": False})


@dataclass(frozen=True)
class Plots:
    style: Style

    def intervals(self, title: str, runs: int, kinds: tuple[str, ...] = (), zero_line: bool = False) -> Plot:
        """Rows: run, label, score, low, high, kind. Of two `kinds`, the first stands out."""
        tooltip = [_text("run"), self._number("score", title), self._number("low"), self._number("high")]
        colour = _colour("kind", kinds, [BLUE, GREY]) if kinds else alt.value(BLUE)
        base = alt.Chart().encode(y=_row_for_each("label"), color=colour, tooltip=tooltip)
        axis: dict[str, Any] = {"title": title, "scale": alt.Scale(zero=zero_line), "axis": alt.Axis(orient="top")}
        bars = base.mark_rule(strokeWidth=2).encode(alt.X("low:Q", **axis), x2="high:Q")
        points = base.mark_circle(size=60, opacity=1).encode(alt.X("score:Q", **axis))
        layers = [*[_zero_line("x")] * zero_line, bars, points]
        return self._layered(layers, "score", "low", "high").properties(height=ROW_HEIGHT * runs)

    def boxes(self, title: str, runs: int) -> Plot:
        """Rows: run, label, min, lower, median, upper, max."""
        fields = ("min", "lower", "median", "upper", "max")
        base = alt.Chart().encode(y=_row_for_each("label"), tooltip=[_text("run"), *map(self._number, fields)])
        axis: dict[str, Any] = {"title": title, "axis": alt.Axis(orient="top")}
        layers = [
            _zero_line("x"),
            base.mark_rule(color=GREY).encode(alt.X("min:Q", **axis), x2="max:Q"),
            base.mark_bar(color=BLUE, opacity=0.45, size=9).encode(alt.X("lower:Q", **axis), x2="upper:Q"),
            base.mark_tick(color=BLUE, opacity=1, thickness=2, size=13).encode(alt.X("median:Q", **axis)),
        ]
        return self._layered(layers, *fields).properties(height=ROW_HEIGHT * runs)

    def curves(self, across: str, title: str, has_field: bool, cutoffs: list[int] | None = None) -> Plot:
        """Rows: run, label, x, score, role. It is "named", "other", or "field": the median, with min and max."""
        scale = alt.Scale(type="log", nice=False) if cutoffs else alt.Scale(domain=[0, 1])
        axis = alt.Axis(values=cutoffs, tickCount=100, format="d") if cutoffs else alt.Axis()
        x = alt.X("x:Q", title=across, scale=scale, axis=axis)
        point = [alt.Tooltip("x:Q", title=across), self._number("score", title)]
        base = alt.Chart().encode(x, alt.Y("score:Q", title=title), tooltip=[_text("run")])

        field = base.transform_filter("datum.role === 'field'")
        band = field.mark_area(color=GREY, opacity=0.14).encode(
            alt.Y("min:Q", title=title), y2="max:Q", tooltip=alt.value("The range of all runs")
        )
        median = field.transform_calculate(line="'median and range of all runs'").mark_line(color=GREY, strokeWidth=2)
        dashes = alt.StrokeDash("line:N", scale=alt.Scale(range=[[5, 3]]), legend=alt.Legend(symbolStrokeColor=GREY))
        median = median.encode(dashes, tooltip=alt.value("The median of all runs"))
        spread = field.mark_circle(color=GREY, size=24, opacity=1).encode(
            tooltip=[point[0], self._number("min"), self._number("score", "median"), self._number("max")]
        )
        hover = alt.selection_point(name="hover", fields=["run"], on="pointerover", empty=False, clear="pointerout")
        others = (
            base.transform_filter("datum.role === 'other'")
            .mark_line(color=GREY, cursor="pointer")
            .encode(
                detail="run:N",
                opacity=alt.condition(hover, alt.value(1), alt.value(0.25)),
                strokeWidth=alt.condition(hover, alt.value(3), alt.value(1)),
            )
            .add_params(hover)
        )
        named = base.transform_filter("datum.role === 'named'")
        stroke = alt.Stroke("label:N", sort=None, scale=alt.Scale(range=SERIES), legend=None)
        lines = named.mark_line(strokeWidth=1.8).encode(stroke)
        marks = named.mark_point(filled=True, size=40, opacity=1)
        marks = marks.encode(*_series("label"), tooltip=[_text("run"), *point])
        layers = [*[band, median, spread] * has_field, others, lines, marks]
        return self._layered(layers, "score", "min", "max").properties(height=HEIGHT)

    def against_field(self, title: str, queries: int, has_text: bool, has_run: bool) -> Plot:
        """Rows: query_id, text, min, median, max, and the score of one run."""
        fields = ("score",) * has_run + ("min", "median", "max")
        kinds = ["this run"] * has_run + ["median run", "range of all runs"]
        colours = [ORANGE] * has_run + [BLUE, GREY]
        base = _along_queries(queries, "by their median", has_text, list(map(self._number, fields)))
        is_crowded = queries > MOST_QUERY_LABELS
        size = 10 if is_crowded else 42

        def of_kind(kind: str, field: str) -> alt.Chart:
            y = alt.Y(f"{field}:Q", title=title)
            return base.transform_calculate(kind=repr(kind)).encode(y, _colour("kind", kinds, colours))

        layers = [of_kind(kinds[-1], "min").mark_bar(opacity=0.3).encode(y2="max:Q")]
        if has_run and not is_crowded:
            layers.append(of_kind(kinds[0], "score").mark_rule().encode(y2="median:Q"))
        layers.append(of_kind(kinds[-2], "median").mark_square(size=size * 0.7, opacity=1))
        if has_run:
            layers.append(of_kind(kinds[0], "score").mark_circle(size=size, opacity=0.6 if is_crowded else 1))
        return _in_order(self._layered(layers, *fields), "median", queries)

    def changes(self, title: str, queries: int, has_text: bool) -> Plot:
        """Rows: query_id, text, score, baseline, change."""
        fields = ("score", "baseline", "change")
        base = _along_queries(queries, "by their change", has_text, list(map(self._number, fields)))
        colour = alt.condition("datum.change > 0", alt.value(BLUE), alt.value(ORANGE))
        bars = base.mark_bar().encode(alt.Y("change:Q", title=title, stack=None), color=colour)
        return _in_order(self._layered([bars, _zero_line("y")], *fields), "change", queries)

    def verdicts(self, runs: int) -> Plot:
        """Rows: run, label, other_run, place (of the other run), verdict, change, p."""
        side = 22 if runs <= 25 else 13
        tooltip = [_text("run"), _text("verdict"), _text("other_run", "than"), self._number("change", "delta")]
        cells = (
            alt.Chart()
            .mark_rect(cursor="pointer")
            .encode(
                alt.X(
                    "place:O",
                    title="the other run's number",
                    axis=alt.Axis(orient="top", ticks=False, domain=False),
                    scale=alt.Scale(paddingInner=0.08),
                ),
                _row_for_each("label").scale(paddingInner=0.08),
                _colour("verdict", ("better", "not told apart", "worse"), [BLUE, f"{GREY}40", ORANGE]),
                tooltip=[*tooltip, alt.Tooltip("p:Q", title="adjusted p", format=".2g")],
            )
        )
        return self._layered([cells], "change").properties(width=alt.Step(side), height=alt.Step(side))

    def heat_map(self, down: str, across: str, title: str, is_count: bool = False) -> Plot:
        """Rows: row, label, column, score."""
        places = ",d" if is_count else f".{self.style.places()}f"
        tooltip = [_text("row", down), _text("column", across), alt.Tooltip("score:Q", title=title, format=places)]
        slant: dict[str, Any] = {"labelAngle": 0} if is_count else {"labelAngle": -35, "labelAlign": "left"}
        axis = alt.Axis(orient="top", ticks=False, domain=False, **slant)
        base = alt.Chart().encode(
            alt.X("column:N", title=across, sort=None, axis=axis), _row_for_each("label").title(down), tooltip=tooltip
        )
        shades = alt.Scale(range=["#f2f7fd", "#6fa9e9"], interpolate="rgb", type="sqrt" if is_count else "linear")
        cells = base.mark_rect().encode(alt.Color("score:Q", legend=None, scale=shades))
        numbers = base.mark_text(color="black", fontSize=11).encode(alt.Text("score:Q", format=places))
        layered = self._layered([cells, numbers], *["score"] * (not is_count))
        return layered.properties(width=alt.Step(54), height=alt.Step(20))

    def scatter(self, across: str, up: str, kinds: int) -> Plot:
        """Rows: run, kind, x, score. On the diagonal the two are equal."""
        free = alt.Scale(zero=False)
        x = alt.X("x:Q", title=across, scale=free)
        diagonal = alt.Chart().mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1)
        points = (
            alt.Chart()
            .mark_point(filled=True, size=50, opacity=0.85)
            .encode(
                x,
                alt.Y("score:Q", title=up, scale=free),
                *(_series("kind") if kinds <= len(SERIES) else [alt.ColorValue(BLUE)]),
                tooltip=[_text("run"), _text("kind", "of"), self._number("x", across), self._number("score", up)],
            )
        )
        equal = diagonal.encode(x, alt.Y("x:Q", title=up, scale=free), tooltip=alt.value("Equal scores"))
        return self._layered([equal, points], "x", "score").properties(height=HEIGHT + 100)

    def _number(self, field: str, title: str | None = None) -> alt.Tooltip:
        return alt.Tooltip(f"{field}:Q", title=title or field, format=f".{self.style.places()}f")

    def _layered(self, layers: list[alt.Chart], *scores: str) -> alt.LayerChart:
        """`scores` are the fields that --percent applies to."""
        plot = alt.LayerChart(layer=layers, data=alt.NamedData(ROWS))
        for name in KEY_FIELDS:
            apart = f"test(/^({INHERITED_NAMES})$/, datum.{name}) ? datum.{name} + ' ' : datum.{name}"
            plot = plot.transform_calculate(as_=name, calculate=apart)
        for name in scores if self.style.percent else ():
            plot = plot.transform_calculate(as_=name, calculate=f"isValid(datum.{name}) ? 100 * datum.{name} : null")
        return plot


def _text(field: str, title: str | None = None) -> alt.Tooltip:
    return alt.Tooltip(f"{field}:N", title=title or field)


def _colour(field: str, kinds: Any, colours: list[str]) -> alt.Color:
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=list(kinds), range=colours))


def _series(field: str) -> tuple[alt.Color, alt.Shape]:
    """The shapes still tell them apart in print without colour."""
    colour = alt.Color(f"{field}:N", sort=None, scale=alt.Scale(range=SERIES))
    return colour, alt.Shape(f"{field}:N", sort=None, scale=alt.Scale(range=SHAPES))


def _row_for_each(field: str) -> alt.Y:
    return alt.Y(f"{field}:N", title=None, sort=None, axis=alt.Axis(ticks=False, domain=False, labelPadding=6))


def _zero_line(channel: str) -> alt.Chart:
    once = alt.Chart().transform_aggregate(rows="count()")
    return once.mark_rule(color=GREY).encode(**{channel: alt.datum(0)}, tooltip=alt.value("No change"))


def _every(queries: int) -> int:
    """More marks than pixels would only slow the page."""
    return -(-queries // MOST_QUERY_MARKS)


def _along_queries(queries: int, order: str, has_text: bool, numbers: list[alt.Tooltip]) -> alt.Chart:
    """With too many queries to name, the axis has no labels, so that none is taken for an id."""
    is_named = queries <= MOST_QUERY_LABELS
    title = f"{counted(queries, 'query')}, {order}" + f" (one in {_every(queries)} is drawn)" * (_every(queries) > 1)
    axis = alt.Axis(labels=is_named, ticks=False, labelOverlap=True, labelFontSize=10, labelLimit=110)
    scale = alt.Scale(type="band", paddingInner=0.25 if is_named else 0)
    x = alt.X("query_id:N", title=title, sort=alt.EncodingSortField("place", "min"), axis=axis, scale=scale)
    return alt.Chart().encode(x, tooltip=[_text("query_id", "query"), *[_text("text")] * has_text, *numbers])


def _in_order(plot: alt.LayerChart, field: str, queries: int) -> alt.LayerChart:
    placed = plot.transform_window(place="row_number()", sort=[alt.SortField(field, "descending")])
    return placed.transform_filter(f"(datum.place - 1) % {_every(queries)} === 0").properties(height=HEIGHT)
