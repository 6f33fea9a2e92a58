// Charts on the screen, where pointing at a mark or tapping it tells what it is.

const WIDEST_CHART = 920;
// How many pixels from a mark the pointer may be.
const REACH = 32;

const ruler = Object.assign(element("canvas").getContext("2d"), { font: `${FONT_SIZE}px ${FONT}` });
textWidth = (text) => ruler.measureText(text).width;

/** The chart that each figure shows. */
const chartIn = new WeakMap();

/** Heat maps have a width of their own, so several can stand side by side. */
function addChart(parent, chart) {
  const drawings = element("div", { className: "drawings" });
  const about = { id: `${chart.name}-chart`, className: chart.plot };
  const figure = element("figure", about, element("figcaption", {}, chart.caption), drawings);
  parent.append(figure);
  chartIn.set(figure, chart);
  fitTo(parent, (width) => drawings.replaceChildren(...drawingsOf(chart, Math.min(width, WIDEST_CHART)).map(withTips)));
}

function asElement(drawing) {
  return element("div", { className: "drawing", innerHTML: drawing.svg() });
}

/** The tip is a part of the drawing, and so leaves with it. A click opens the run, and a tap offers to. */
function withTips(drawing) {
  const holder = asElement(drawing);
  const svg = holder.firstElementChild;
  const highlight = document.createElementNS(svg.namespaceURI, "polyline");
  const tip = element("div", { className: "tip", role: "tooltip", hidden: true });
  highlight.classList.add("highlight");
  svg.append(highlight);
  holder.append(tip);
  let link = null;

  function hide() {
    tip.hidden = true;
    highlight.removeAttribute("points");
  }

  function point({ clientX, clientY, pointerType }) {
    const { left, top } = svg.getBoundingClientRect();
    const [x, y] = [clientX - left, clientY - top];
    const { target, vertex } = nearest(drawing.targets, [x, y]);
    link = target && linkToRun(target.run, target.other);
    svg.style.cursor = link ? "pointer" : "";
    if (!target) return hide();

    const [name, ...lines] = target.tip(vertex).filter(Boolean);
    const offer = link && pointerType !== "mouse" ? element("a", { href: link }, "Open") : "";
    tip.replaceChildren(element("b", {}, name), ...lines.map((line) => element("div", {}, line)), offer);
    tip.hidden = false;
    const isLow = clientY + tip.offsetHeight + 16 > innerHeight;
    tip.style.left = `${Math.max(0, Math.min(x + 12, document.body.clientWidth - left - tip.offsetWidth - 8))}px`;
    tip.style.top = `${isLow ? y - tip.offsetHeight - 16 : y + 16}px`;
    highlight.setAttribute("points", asPoints([target.points[0], ...target.points]));
  }

  let isMouse = false;
  svg.addEventListener("pointermove", (event) => event.pointerType === "mouse" && point(event));
  svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && hide());
  svg.addEventListener("pointerup", (event) => {
    isMouse = event.pointerType === "mouse";
    point(event);
  });
  svg.addEventListener("click", () => isMouse && link && location.assign(link));
  holder.addEventListener("dismiss", hide);
  return holder;
}

// A finger never leaves a drawing as a mouse does, so a tap anywhere else takes its tip away.
addEventListener("pointerdown", ({ target }) => {
  const others = [...document.querySelectorAll(".drawing")].filter((holder) => !holder.contains(target));
  for (const holder of others) holder.dispatchEvent(new Event("dismiss"));
});

/** The target within reach whose line passes closest to the point, and which of its own points is closest. */
function nearest(targets, [x, y]) {
  let found = { distance: REACH };
  for (const target of targets) {
    for (const [place, [x1, y1]] of target.points.entries()) {
      const [x2, y2] = target.points[place + 1] ?? [x1, y1];
      const [across, down] = [x2 - x1, y2 - y1];
      const share = Math.max(0, Math.min(1, ((x - x1) * across + (y - y1) * down) / (across ** 2 + down ** 2) || 0));
      const distance = Math.hypot(x1 + share * across - x, y1 + share * down - y);
      if (distance <= found.distance) found = { distance, target, vertex: place + Math.round(share) };
    }
  }
  return found;
}
