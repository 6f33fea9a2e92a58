// Shows the view that the address names.

const EVERYTHING = "all";

async function showSection(parent, section) {
  parent.append(element("h2", {}, section.title), element("p", {}, section.text));
  if (section.notice) parent.append(element("p", { className: "notice" }, section.notice));
  const charts = element("div");
  const table = element("div");
  parent.append(...(section.charts_first ? [charts, table] : [table, charts]));
  await addTable(table, section.name, await frameOf(section.name));
  for (const chart of section.charts) await addChart(charts, chart);
}

function showNavigation(current) {
  const entries = [...outline.sections, { name: EVERYTHING, label: "All sections" }];
  const links = entries.map(({ name, label }) =>
    element("a", { href: address.of({ view: name }), ariaCurrent: name === current ? "page" : null }, label),
  );
  document.querySelector("nav").replaceChildren(...links);
}

/** Each view is built anew, so that one that is still being drawn cannot write into the next. */
async function show() {
  const choices = address.read();
  const known = (key, values = []) => values.find((value) => value === choices.get(key));
  const run = known("run", outline.field?.runs);
  const other = known("other", outline.field?.runs);
  const measure = known("measure", outline.field?.measures) ?? outline.field?.measures[0];
  const view = known("view", [...outline.sections.map(({ name }) => name), EVERYTHING]) ?? outline.sections[0].name;

  const focused = document.activeElement;
  const main = element("main", { ariaBusy: "true", tabIndex: -1 });
  if (outline.field?.runs.length && (run || view === "leaderboard")) main.append(chooser(choices));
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
  main.ariaBusy = "false";
}

addEventListener("hashchange", show);
show();
