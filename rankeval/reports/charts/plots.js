// Every kind of plot, for the page and for the files of figures.
//
// Each takes a chart and a width, and gives drawings: several, each with its own axis, if one would not fit on paper.
// Every chart has `numbers` (how scores are shown), a `title` for its scores, and may have a `heading`.

const ROWS_IN_A_DRAWING = 50;
const QUERIES_IN_A_DRAWING = 2500;
const SHARE_FOR_NAMES = 0.4;
const P_VALUE = { kind: "p", places: 4, scale: 1 };
const RANGE = { colour: GREY, shape: "square", opacity: 0.3 };
const MEDIAN = { colour: INK, shape: "dash" };

/** In parts of about equal length. */
function inParts(items, longest) {
  const size = Math.ceil(items.length / Math.ceil(items.length / longest));
  return Array.from({ length: Math.ceil(items.length / size) }, (_, part) =>
    items.slice(part * size, (part + 1) * size),
  );
}

/** A line of a tip for each entry that has a value. */
function scoreLines({ numbers }, scores) {
  const known = Object.entries(scores).filter(([, score]) => Number.isFinite(score));
  return known.map(([name, score]) => `${name}: ${shown(numbers, score)}`);
}

/** The rows with their `label`, and the left edge of the plot beside those. */
function labelled(rows, width) {
  const names = rows.map(({ name }) => name);
  const labels = labelsFor(names, width * SHARE_FOR_NAMES);
  return [rows.map((row, place) => ({ ...row, label: labels[place] })), widest(labels) + 14];
}

/** `tones` gives the tone of each kind of row. Only those that occur are listed. */
function toneLegend({ rows, tones = {} }) {
  const kinds = new Set(rows.map(({ kind }) => kind));
  return Object.entries(tones).flatMap(([kind, tone]) => (kinds.has(kind) ? [[kind, TONES[tone]]] : []));
}

/** A named line for each row, under an axis. `mark` draws a row, with a function from a score to its point. */
function alongRows(chart, width, fields, mark) {
  const [rows, left] = labelled(chart.rows, width);
  const edges = [left, width - RIGHT_MARGIN];
  const values = rows.flatMap((row) => Object.values(fields).map((field) => row[field]));
  const x = linearScale(chart.is_change ? [0, ...values] : values, edges, chart.numbers);

  return inParts(rows, ROWS_IN_A_DRAWING).map((part) => {
    const drawing = new Drawing(width, chart.heading);
    drawing.legend(toneLegend(chart));
    drawing.paragraph(chart.title, edges);
    const heights = [1, 1 + part.length].map((lines) => drawing.height + 2 + lines * LINE_HEIGHT);
    drawing.horizontalAxis(x, heights);
    const zero = heights.map((y) => [x(0), y]);
    if (chart.is_change) drawing.line(zero, GREY);
    for (const row of part) {
      const y = drawing.grow(LINE_HEIGHT) + LINE_HEIGHT / 2;
      drawing.text([left - 12, y], row.label, "end");
      mark(drawing, row, (score) => [x(score), y]);
      const scores = Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, row[field]]));
      const across = [0, width].map((edge) => [edge, y]);
      drawing.target(across, () => [row.name, row.kind, ...scoreLines(chart, scores)], { run: row.name });
    }
    return drawing;
  });
}

/** Rows: name, score, low, high, and maybe a kind. */
function intervals(chart, width) {
  return alongRows(chart, width, { [chart.title]: "score", from: "low", to: "high" }, (drawing, row, at) => {
    const look = TONES[chart.tones?.[row.kind]] ?? { colour: INK, shape: "circle" };
    if (row.low !== null) drawing.line([at(row.low), at(row.high)], look.colour, { thickness: 1.6 });
    if (row.score !== null) drawing.symbol(at(row.score), look);
  });
}

/** Rows: name, min, lower, median, upper, max. */
function boxes(chart, width) {
  const fields = {
    lowest: "min",
    "lower quartile": "lower",
    median: "median",
    "upper quartile": "upper",
    highest: "max",
  };
  return alongRows(chart, width, fields, (drawing, row, at) => {
    if (row.median === null) return;
    const [x, y] = at(row.median);
    drawing.line([at(row.min), at(row.max)], GREY);
    drawing.line([at(row.lower), at(row.upper)], GREY, { thickness: 9, opacity: 0.5 });
    drawing.box([x - 1, y - 6], [x + 1, y + 6], INK);
  });
}

/** Rows: run, x, score, with the best run first. The `field`, if there is one, has x, min, median and max. */
function curves(chart, width) {
  const { rows, field = [] } = chart;
  const runs = [...Map.groupBy(rows, ({ run }) => run)].map(([run, points], place) => [run, points, SERIES[place]]);
  const drawing = new Drawing(width, chart.heading);
  drawing.legend([
    ...runs.filter(([, , look]) => look).map(([run, , look]) => [run, look]),
    ...(runs.length > SERIES.length ? [["other runs", { ...MEDIAN, colour: GREY }]] : []),
    ...(field.length ? [["range of all runs, and their median", RANGE]] : []),
  ]);
  const scores = [0, ...rows.map(({ score }) => score), ...field.map(({ max }) => max)];
  const { y, edges, heights } = drawing.verticalAxis(chart.title, scores, chart.numbers);
  const places = [...new Set([...field, ...rows].map(({ x }) => x))];
  const x = chart.is_log ? logScale(places, edges) : linearScale(places, edges, { scale: 1 });
  drawing.horizontalAxis(x, heights);
  drawing.paragraph(chart.across, edges);

  const known = (points, name) => points.filter((point) => point[name] !== null);
  const path = (points, name) => known(points, name).map((point) => [x(point.x), y(point[name])]);
  const place = (point) => `${chart.across}: ${point.x}`;
  if (field.length) {
    drawing.area([...path(field, "min"), ...path(field, "max").reverse()], GREY, 0.18);
    drawing.line(path(field, "median"), GREY, { thickness: 2, dashes: "5 3" });
    drawing.target(path(field, "median"), (vertex) => {
      const point = known(field, "median")[vertex];
      return ["All runs", place(point), ...scoreLines(chart, { min: point.min, median: point.median, max: point.max })];
    });
  }
  for (const [run, points, look] of runs.toReversed()) {
    const line = path(points, "score");
    drawing.line(line, look?.colour ?? GREY, look ? { thickness: 1.8 } : { opacity: 0.3 });
    if (look) for (const point of line) drawing.symbol(point, look, 3);
    const tip = (point) => [run, place(point), ...scoreLines(chart, { [chart.title]: point.score })];
    drawing.target(line, (vertex) => tip(known(points, "score")[vertex]), { run });
  }
  return [drawing];
}

/** A column for each query, by falling `order`. `mark` draws one, given its middle, its width and the scale. */
function alongQueries(chart, width, { order, fields, legend, mark }) {
  const every = Math.ceil(chart.rows.length / QUERIES_IN_A_DRAWING);
  const rows = chart.rows.toSorted((one, other) => other[order] - one[order]).filter((_, place) => place % every === 0);
  const drawing = new Drawing(width, chart.heading);
  drawing.legend(legend);
  const values = [0, ...rows.flatMap((row) => fields.map((field) => row[field]))];
  const { y, edges, heights } = drawing.verticalAxis(chart.title, values, chart.numbers);
  const band = (edges[1] - edges[0]) / rows.length;

  // With too many queries to name, none is, so that no label is taken for its neighbour's.
  const ids = band >= FONT_SIZE ? rows.map(({ query_id }) => query_id) : [];
  const labels = labelsFor(ids, 90);
  const top = drawing.grow(widest(labels) + 8) + 5;
  for (const [place, row] of rows.entries()) {
    const x = edges[0] + (place + 0.5) * band;
    mark(drawing, row, x, Math.min(24, band > 4 ? band * 0.75 : band), y);
    if (labels.length) drawing.text([x, top], labels[place], "end", -90);
    const { query_id, text, ...scores } = row;
    const column = heights.map((height) => [x, height]);
    drawing.target(column, () => [`Query ${query_id}`, text, ...scoreLines(chart, scores)]);
  }
  const thinned = every > 1 ? ` (one in ${every} is drawn)` : "";
  drawing.paragraph(`${counted(chart.rows.length, "query", "queries")}, by their ${order}${thinned}`, edges);
  return [drawing];
}

function toneOf(change, { lower_is_better }) {
  if (change === 0) return TONES.neither;
  return change > 0 !== lower_is_better ? TONES.better : TONES.worse;
}

/** Rows: query_id, text, min, median, max, and maybe the score of one run. */
function againstField(chart, width) {
  const hasRun = chart.rows.some(({ score }) => score !== undefined);
  const ofRun = [
    ["better than the median", TONES.better],
    ["worse", TONES.worse],
    ["equal", TONES.neither],
  ];
  return alongQueries(chart, width, {
    order: "median",
    fields: ["min", "max"],
    legend: [...(hasRun ? ofRun : []), ["median run", MEDIAN], ["range of all runs", RANGE]],
    mark(drawing, { min, median, max, score }, x, band, y) {
      drawing.box([x - band / 2, y(min)], [x + band / 2, y(max)], GREY, RANGE.opacity);
      drawing.box([x - band / 2, y(median) - 1], [x + band / 2, y(median) + 1], INK);
      if (hasRun) drawing.symbol([x, y(score)], toneOf(score - median, chart), Math.max(1.5, Math.min(3.6, band / 2)));
    },
  });
}

/** Rows: query_id, text, score, baseline, change. */
function changes(chart, width) {
  return alongQueries(chart, width, {
    order: "change",
    fields: ["change"],
    legend: ["better", "worse"].map((tone) => [tone, { ...TONES[tone], shape: "square" }]),
    mark(drawing, { change }, x, band, y) {
      drawing.box([x - band / 2, y(0)], [x + band / 2, y(change)], toneOf(change, chart).colour);
    },
  });
}

/** Rows: run, other, kind, change, p. The `runs` are in order. If they are too many to name, they are numbered. */
function verdicts(chart, width) {
  const { runs } = chart;
  const isNamed = runs.length <= ROWS_IN_A_DRAWING;
  const labels = labelsFor(runs, width * SHARE_FOR_NAMES - 20).map((label, place) => `${label}  ${place + 1}`);
  const left = widest(isNamed ? labels : [String(runs.length)]) + 8;
  const across = Math.min(24, (width - left - 10) / runs.length);
  const down = isNamed ? Math.max(across, FONT_SIZE + 2) : across;
  const lookOf = ({ colour }) => (colour === GREY ? RANGE : { colour, shape: "square" });

  const drawing = new Drawing(width, chart.heading);
  drawing.legend(toneLegend(chart).map(([kind, tone]) => [kind, lookOf(tone)]));
  drawing.paragraph("The row's run against the column's, numbered best first");
  const top = drawing.grow(LINE_HEIGHT + down * runs.length) + LINE_HEIGHT;
  const middle = (column, row) => [left + (column + 0.5) * across, top + (row + 0.5) * down];
  const every = Math.max(1, roundStep((textWidth(String(runs.length)) + 6) / across));
  for (const place of runs.keys()) {
    const [x, y] = middle(place, place);
    const isNumbered = (place + 1) % every === 0;
    if (isNumbered) drawing.text([x, top - LINE_HEIGHT / 2], String(place + 1), "middle");
    if (isNamed || isNumbered) drawing.text([left - 6, y], isNamed ? labels[place] : String(place + 1), "end");
  }

  const placeOf = new Map(runs.map((run, place) => [run, place]));
  const [halfAcross, halfDown] = [across, down].map((side) => (side > 8 ? side - 1.5 : side) / 2);
  for (const { run, other, kind, change, p } of chart.rows) {
    const [x, y] = middle(placeOf.get(other), placeOf.get(run));
    const { colour, opacity } = lookOf(TONES[chart.tones[kind]] ?? TONES.neither);
    drawing.box([x - halfAcross, y - halfDown], [x + halfAcross, y + halfDown], colour, opacity);
    const numbers = () => [...scoreLines(chart, { change }), `adjusted p: ${shown(P_VALUE, p)}`];
    drawing.target([[x, y]], () => [`${run} against ${other}`, kind, ...numbers()], { run, other });
  }
  return [drawing];
}

/** Rows: name, and scores with one for each of the `columns`. `across` says what those are. */
function heatMap(chart, width) {
  const [rows, left] = labelled(chart.rows, width);
  const isCount = chart.numbers.kind === "whole";
  const labels = labelsFor(chart.columns, 100);
  const [low, high] = extent(rows.flatMap(({ scores }) => scores));
  const across = widest([...labels, shown(chart.numbers, low), shown(chart.numbers, high), "0000"]) + 12;
  const down = LINE_HEIGHT + 3;
  // A few large counts would leave all the others pale. Scores can be compared only within a column.
  const shadeOfCount = (count) => Math.sqrt(count / (high || 1));
  const ranges = labels.map((_, column) => extent(rows.map(({ scores }) => scores[column])));
  const shadeOfScore = (score, [least, most]) => (score - least) / (most - least || 1);

  function part(someRows, columns) {
    const right = left + columns.length * across;
    const drawing = new Drawing(Math.min(width, Math.max(right, 240)), chart.heading);
    if (chart.across) drawing.paragraph(chart.across, [left, right]);
    const middle = (place) => left + (place + 0.5) * across;
    const top = drawing.grow(down) + down / 2;
    for (const [place, column] of columns.entries()) drawing.text([middle(place), top], labels[column], "middle");
    for (const { name, label, scores } of someRows) {
      const y = drawing.grow(down) + down / 2;
      drawing.text([left - 8, y], label, "end");
      for (const [place, column] of columns.entries()) {
        const [x, score] = [middle(place), scores[column]];
        const opacity =
          score === null ? 0 : 0.06 + 0.55 * (isCount ? shadeOfCount : shadeOfScore)(score, ranges[column]);
        drawing.box([x - across / 2, y - down / 2], [x + across / 2, y + down / 2], SERIES[0].colour, opacity);
        drawing.text([x, y], shown(chart.numbers, score), "middle");
        const tip = () => [name, chart.columns[column], ...scoreLines(chart, { [chart.title]: score })];
        drawing.target([[x, y]], tip, { run: name });
      }
    }
    return drawing;
  }

  const columnParts = inParts([...labels.keys()], Math.max(1, Math.floor((width - left) / across)));
  return columnParts.flatMap((columns) => inParts(rows, ROWS_IN_A_DRAWING - 8).map((some) => part(some, columns)));
}

/** Rows: run, kind, x, score. On the diagonal the two are equal. Few kinds get a symbol each. */
function scatter(chart, width) {
  const rows = chart.rows.filter(({ x, score }) => x !== null && score !== null);
  const kinds = [...new Set(rows.map(({ kind }) => kind))];
  const hasLegend = kinds.length <= SERIES.length;
  const side = Math.min(width, 520);
  const drawing = new Drawing(side, chart.heading);
  if (hasLegend) drawing.legend(kinds.map((kind, place) => [kind, SERIES[place]]));
  const values = rows.flatMap(({ x, score }) => [x, score]);
  const { y, edges, heights } = drawing.verticalAxis(chart.title, values, chart.numbers, side * 0.75);
  const x = linearScale(values, edges, chart.numbers);
  drawing.horizontalAxis(x, heights);
  drawing.paragraph(chart.across, edges);

  const [ofX, ofY] = [x, y].map(({ ticks }) => extent(ticks.map(({ label }) => label / chart.numbers.scale)));
  const diagonal = [Math.max(ofX[0], ofY[0]), Math.min(ofX[1], ofY[1])].map((value) => [x(value), y(value)]);
  drawing.line(diagonal, GREY, { dashes: "4 3" });
  for (const row of rows) {
    const point = [x(row.x), y(row.score)];
    drawing.symbol(point, hasLegend ? SERIES[kinds.indexOf(row.kind)] : { ...SERIES[0], shape: "ring" });
    const scores = { [chart.across]: row.x, [chart.title]: row.score };
    drawing.target([point], () => [row.run, row.kind, ...scoreLines(chart, scores)], { run: row.run });
  }
  return [drawing];
}

const PLOTS = { intervals, boxes, curves, againstField, changes, verdicts, heatMap, scatter };

function drawingsOf(chart, width) {
  return chart.rows.length ? PLOTS[chart.plot](chart, width) : [];
}

/** The files for a paper, as text. At the width of a column, their letters are 7.6 points high. */
function figuresOf(chart) {
  const [width, pointsInAColumn] = [380, 240];
  return drawingsOf(chart, width).map((drawing) => drawing.svg(pointsInAColumn / width, "white"));
}
