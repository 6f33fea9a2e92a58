// Shows the view that the address names.

const EVERYTHING = "all";
const WARNINGS_IN_THE_OPEN = 3;

/** For each entry of the history, how far the window and each of its tables were scrolled when the reader left. */
const places = new Map();
let entry = null;

async function showSection(parent, section) {
  parent.append(element("h2", {}, section.title), method(section.text), paragraph(section.notice, "notice"));
  const charts = element("div", { className: "charts" });
  const table = element("div");
  parent.append(...(section.charts_first ? [charts, table] : [table, charts]));
  addTable(table, section.name, await frameOf(section.name));
  for (const chart of await unpacked(`charts ${section.name}`)) addChart(charts, chart);
}

function showNavigation(current) {
  const entries = [...outline.sections, { name: EVERYTHING, label: "All sections" }];
  const links = entries.map(({ name, label }) =>
    element("a", { href: address.of({ view: name }), ariaCurrent: name === current ? "page" : null }, label),
  );
  document.querySelector("nav").replaceChildren(...links);
}

/** They stand above every view, but are folded except on the first, and if they would push its table off the screen. */
function warnings(isFirstView) {
  const { summary, lines } = outline.warnings;
  const items = lines.map((line) => element("li", {}, line));
  const about = { className: "warnings", open: isFirstView && lines.length <= WARNINGS_IN_THE_OPEN };
  return lines.length ? element("details", about, element("summary", {}, summary), element("ul", {}, ...items)) : "";
}

function scrollers() {
  return [document.scrollingElement, ...document.querySelectorAll(".scroller")];
}

/** Notes the place in the entry that is left, and gives the place in the one that is entered, if it has been seen. */
function changeEntry() {
  const place = scrollers().map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
  places.set(entry, place);
  entry = history.state ?? Math.random();
  history.replaceState(entry, "");
  return places.get(entry) ?? [];
}

/** Each view is built anew, so that one that is still being drawn cannot write into the next. */
async function show() {
  const place = changeEntry();
  const choices = address.read();
  const known = (key, values = []) => values.find((value) => value === choices.get(key));
  const run = known("run", outline.field?.runs);
  const other = known("other", outline.field?.runs);
  const measure = known("measure", outline.field?.measures) ?? outline.field?.measures[0];
  const view = known("view", [...outline.sections.map(({ name }) => name), EVERYTHING]) ?? outline.sections[0].name;

  const isFirstView = !run && view === outline.sections[0].name && view !== "problems";
  const focused = document.activeElement;
  const main = element("main", { ariaBusy: "true", tabIndex: -1 }, warnings(isFirstView));
  if (outline.field?.runs.length && (run || view === "leaderboard")) main.append(chooser({ run, other, measure }));
  document.querySelector("main").replaceWith(main);
  showNavigation(run ? null : view);
  // A reader at the keyboard stays in the menu that they used, or goes on from the top of the new view.
  if (focused !== document.body)
    (main.querySelector("form")?.elements[focused.name] ?? main).focus({ preventScroll: true });
  scrollTo(0, 0);

  if (run && other && other !== run) {
    await showPair(main, run, other, measure);
  } else if (run) {
    await showRun(main, run, measure);
  } else {
    for (const section of outline.sections.filter(({ name }) => [name, EVERYTHING].includes(view)))
      await showSection(main, section);
  }
  if (main.isConnected) for (const [number, [left, top]] of place.entries()) scrollers()[number]?.scrollTo(left, top);
  main.ariaBusy = "false";
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
show();
