// What every plot is made of: a drawing that grows downwards, its scales and its axes.

const LINE_HEIGHT = 17;
const PLOT_HEIGHT = 240;
// Room for half of an axis's last number.
const RIGHT_MARGIN = 18;

// These can be told apart on white and on black, and by readers who confuse red and green.
// The colours of the tones are used for nothing else.
const INK = "currentColor";
const GREY = "#8a94a0";
const TONES = {
  better: { colour: "#2f7ed8", shape: "circle" },
  worse: { colour: "#e0781c", shape: "circle" },
  doubt: { colour: "#9467e0", shape: "diamond" },
  neither: { colour: GREY, shape: "ring" },
};
// The shapes still tell them apart in print without colour.
const SERIES = [
  { colour: "#12a37f", shape: "circle" },
  { colour: "#d4569c", shape: "square" },
  { colour: INK, shape: "up" },
  { colour: "#a89200", shape: "diamond" },
  { colour: "#a5573a", shape: "down" },
  { colour: "#5e9ea0", shape: "ring" },
];
const CORNERS = {
  square: [
    [-0.9, -0.9],
    [0.9, -0.9],
    [0.9, 0.9],
    [-0.9, 0.9],
  ],
  diamond: [
    [0, -1.3],
    [1.3, 0],
    [0, 1.3],
    [-1.3, 0],
  ],
  up: [
    [0, -1.2],
    [1.2, 1],
    [-1.2, 1],
  ],
  down: [
    [0, 1.2],
    [1.2, -1],
    [-1.2, -1],
  ],
  dash: [
    [-1.4, -0.25],
    [1.4, -0.25],
    [1.4, 0.25],
    [-1.4, 0.25],
  ],
};

function brief(number) {
  return Math.round(number * 100) / 100;
}

function asPoints(points) {
  return points.map((point) => point.map(brief).join(",")).join(" ");
}

/** `targets` are what a reader can point at: each has `points`, a `tip` that gives lines of text, and maybe runs. */
class Drawing {
  constructor(width, heading) {
    this.width = width;
    this.height = 0;
    this.elements = [];
    this.targets = [];
    if (heading) this.paragraph(heading);
  }

  /** The top of a further strip of this height. */
  grow(height) {
    this.height += height;
    return this.height - height;
  }

  line(points, colour, { thickness = 1, opacity = 1, dashes = "none" } = {}) {
    const stroke = `stroke="${colour}" stroke-width="${thickness}" stroke-dasharray="${dashes}"`;
    this.elements.push(`<polyline points="${asPoints(points)}" fill="none" ${stroke} stroke-opacity="${opacity}"/>`);
  }

  area(points, colour, opacity = 1) {
    this.elements.push(`<polygon points="${asPoints(points)}" fill="${colour}" fill-opacity="${brief(opacity)}"/>`);
  }

  /** Between two opposite corners. */
  box([x1, y1], [x2, y2], colour, opacity = 1) {
    const place = `x="${brief(Math.min(x1, x2))}" y="${brief(Math.min(y1, y2))}"`;
    const size = `width="${brief(Math.abs(x2 - x1))}" height="${brief(Math.abs(y2 - y1))}"`;
    this.elements.push(`<rect ${place} ${size} fill="${colour}" fill-opacity="${brief(opacity)}"/>`);
  }

  symbol([x, y], { colour, shape, opacity = 1 }, radius = 3.6) {
    if (shape in CORNERS) {
      const corners = CORNERS[shape].map(([across, down]) => [x + across * radius, y + down * radius]);
      return this.area(corners, colour, opacity);
    }
    const paint = shape === "ring" ? `fill="none" stroke="${colour}" stroke-width="1.4"` : `fill="${colour}"`;
    this.elements.push(`<circle cx="${brief(x)}" cy="${brief(y)}" r="${brief(radius)}" ${paint}/>`);
  }

  /** `y` is the middle of the letters. The `anchor` is start, middle or end. */
  text([x, y], text, anchor = "start", turn = 0) {
    const escaped = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
    const place = `translate(${brief(x)} ${brief(y)}) rotate(${turn})`;
    this.elements.push(`<text transform="${place}" y="${FONT_SIZE / 3}" text-anchor="${anchor}">${escaped}</text>`);
  }

  /** From the left edge, or centred between two others. */
  paragraph(text, [left, right] = []) {
    const isCentred = left !== undefined && textWidth(text) <= right - left;
    for (const line of wrapped(text, this.width)) {
      const y = this.grow(LINE_HEIGHT) + LINE_HEIGHT / 2;
      this.text([isCentred ? (left + right) / 2 : 0, y], line, isCentred ? "middle" : "start");
    }
  }

  /** `entries` are pairs of a name and the look of its symbol. */
  legend(entries) {
    const [indent, gap] = [15, 14];
    const names = entries.map(([name]) => name);
    let x = Infinity;
    for (const [place, label] of labelsFor(names, this.width - indent).entries()) {
      if (x + indent + textWidth(label) > this.width) {
        x = 0;
        this.grow(LINE_HEIGHT);
      }
      const y = this.height - LINE_HEIGHT / 2;
      this.symbol([x + 6, y], entries[place][1]);
      this.text([x + indent, y], label);
      x += indent + textWidth(label) + gap;
    }
    this.grow(4);
  }

  target(points, tip, runs = {}) {
    this.targets.push({ points, tip, ...runs });
  }

  /** Draws the vertical axis of a plot, and gives its scale and the plot's edges. */
  verticalAxis(title, values, numbers, height = PLOT_HEIGHT) {
    this.paragraph(title);
    const top = this.grow(height + 10) + 10;
    const y = linearScale(values, [top + height, top], numbers, 45);
    const edges = [widest(y.ticks.map(({ label }) => label)) + 8, this.width - RIGHT_MARGIN];
    for (const { at, label } of y.ticks) {
      this.gridLine(edges.map((x) => [x, at]));
      this.text([edges[0] - 6, at], label, "end");
    }
    return { y, edges, heights: [top, top + height] };
  }

  /** The numbers go in a further strip, and a line from each runs between the `heights`. */
  horizontalAxis(x, heights) {
    const y = this.grow(LINE_HEIGHT + 2) + LINE_HEIGHT / 2 + 2;
    for (const { at, label } of x.ticks) {
      this.gridLine(heights.map((height) => [at, height]));
      this.text([at, y], label, "middle");
    }
  }

  gridLine(points) {
    this.line(points, GREY, { opacity: 0.25 });
  }

  /** At `scale` times its size in pixels. */
  svg(scale = 1, paper = "none") {
    const [width, height] = [this.width, this.height + 4];
    const size = `width="${brief(width * scale)}" height="${brief(height * scale)}"`;
    const frame = `xmlns="http://www.w3.org/2000/svg" ${size} viewBox="0 0 ${brief(width)} ${brief(height)}"`;
    const font = `font-family="${FONT}" font-size="${FONT_SIZE}" fill="${INK}"`;
    const background = `<rect width="100%" height="100%" fill="${paper}"/>`;
    return [`<svg ${frame} ${font}>`, background, ...this.elements, "</svg>\n"].join("\n");
  }
}

/** The smallest of 1, 2, 5, 10, 20 and so on, in either direction, that is at least this. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least * (1 - 1e-9));
}

function extent(values) {
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min, Math.max].map((pick) => known.reduce((one, other) => pick(one, other), known[0] ?? 0));
  return [low, high];
}

/** From values to pixels. It starts and ends on round `ticks`, which are at least about `spacing` pixels apart. */
function linearScale(values, [from, to], { scale }, spacing = 55) {
  let [low, high] = extent(values);
  if (high - low < 1e-9) [low, high] = [low - 0.05, high + 0.05];
  const step = roundStep(((high - low) * scale) / Math.min(10, Math.max(3, Math.abs(to - from) / spacing)));
  const [first, last] = [Math.floor((low * scale) / step + 1e-9), Math.ceil((high * scale) / step - 1e-9)];
  const places = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));

  const position = (value) => from + (((value * scale) / step - first) / (last - first)) * (to - from);
  position.ticks = Array.from({ length: last - first + 1 }, (_, place) => {
    const number = (first + place) * step;
    return { at: position(number / scale), label: number.toFixed(places) };
  });
  return position;
}

/** With a tick at each of the ascending values that leaves room for its number. */
function logScale(values, [from, to]) {
  const [low, high] = extent(values).map(Math.log);
  const position = (value) => from + ((Math.log(value) - low) / (high - low || 1)) * (to - from);
  position.ticks = [];
  for (const value of values) {
    const [at, label] = [position(value), String(value)];
    if (at - (position.ticks.at(-1)?.at ?? -Infinity) > textWidth(label) + 6) position.ticks.push({ at, label });
  }
  return position;
}
