// Draws the charts that plots.py defines.

const WIDEST_CHART = 920;
const NARROW_CHART = 560;
const ONLY_ERRORS = 1;

/** Without `records`, the chart has a table of its own. `measure` fills the gap in its titles. */
async function addChart(parent, chart, records = null, measure = "") {
  const named = (text) => text.replaceAll(outline.measure_gap, () => measure || outline.measure_gap);
  const place = element("div", { className: "drawing" });
  parent.append(
    element("figure", { id: `${chart.name}-chart` }, element("figcaption", {}, named(chart.caption)), place),
  );

  await library("charts");
  const rows = records ?? (await frameOf(`chart ${chart.name}`)).records();
  const spec = JSON.parse(JSON.stringify(chart.spec), (key, value) =>
    key === "title" && typeof value === "string" ? named(value) : value,
  );
  let width = 0;
  let drawn = null;

  async function draw() {
    const room = Math.min(place.clientWidth, WIDEST_CHART);
    if (!room || room === width) return;
    width = room;
    drawn?.finalize();
    const size = spec.width ? {} : { width, autosize: { type: "fit-x", contains: "padding" } };
    const config = { ...outline.theme, legend: { ...outline.theme.legend, columns: width < NARROW_CHART ? 1 : 4 } };
    const options = { renderer: "svg", actions: false, mode: "vega-lite", config, logLevel: ONLY_ERRORS };
    drawn = await vegaEmbed(place, { ...spec, ...size, datasets: { rows: structuredClone(rows) } }, options);
    drawn.view.addEventListener("click", (_, item) => chooseRunOf(item?.datum));
  }

  await draw();
  if (!spec.width) new ResizeObserver(() => requestAnimationFrame(draw)).observe(place);
}

function chooseRunOf(mark) {
  if (outline.field?.runs.includes(mark?.run)) location.hash = linkToRun(mark.run, mark.other_run);
}
