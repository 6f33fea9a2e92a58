// A campaign's run against the field, and two runs against each other.

/** Each key that is typed into a menu changes it, so only Enter, the button or a pointer's choice opens a view. */
function chooser(choices) {
  const { runs, measures } = outline.field;
  let isTyping = false;
  const form = element("form", {
    className: "chooser",
    onpointerdown: () => (isTyping = false),
    onkeydown({ key }) {
      isTyping = key !== "Enter";
      if (!isTyping) setTimeout(() => form.isConnected && form.requestSubmit());
    },
    onchange: () => isTyping || form.requestSubmit(),
    onsubmit(event) {
      event.preventDefault();
      location.hash = address.of(Object.fromEntries(new FormData(form)));
    },
  });
  function addMenu(name, label, options, blank) {
    const entries = options.map((option) => new Option(option, option, false, option === choices[name]));
    const menu = element("select", { name }, blank ? new Option(blank, "") : "", ...entries);
    form.append(element("label", {}, label, menu));
  }
  addMenu("run", "Run", runs, "Choose a run");
  if (choices.run) {
    addMenu("other", "against", runs, "the field");
    addMenu("measure", "by", measures);
  }
  form.append(element("button", {}, "Show"));
  return form;
}

function heading(parent, title, ...texts) {
  parent.append(element("h3", {}, title), method(...texts));
}

function sectionNamed(name) {
  return outline.sections.find((section) => section.name === name);
}

/** A chart of this measure, in the style of the report. */
function addChartOf(parent, measure, chart) {
  const { numbers, lower_is_better } = outline.field;
  const holder = element("div", { className: "charts" });
  parent.append(holder);
  addChart(holder, { numbers, title: measure, lower_is_better: lower_is_better.includes(measure), ...chart });
}

/** A record for each query that is in the means: its text, the run's score, and the range of all runs. */
async function queriesOf(run, measure) {
  const field = new Map((await frameOf("queries")).records().map((query) => [query.query_id, query]));
  const records = (await frameOf("per_query"))
    .where("run", run)
    .records()
    .map((scores) => {
      const query = field.get(scores.query_id);
      const [min, median, max] = ["min", "median", "max"].map((name) => query[`${measure} ${name}`]);
      return { query_id: query.query_id, text: query.text ?? null, score: scores[measure], min, median, max };
    });
  return records.filter(({ score, median }) => score !== null && median !== null);
}

/** A table of those records. `scores` has the label and the meaning of each of its columns of scores. */
async function queryFrame(records, measure, scores) {
  const queries = await frameOf("queries");
  const like = queries.column(`${measure} median`);
  const numbers = Object.entries(scores).map(([name, [label, meaning]]) => ({ ...like, name, label, meaning }));
  return Frame.of([queries.column("query_id"), ...numbers, queries.column("text")].filter(Boolean), records);
}

async function addCurves(parent, runs) {
  const charts = (await unpacked("charts leaderboard")).filter(({ plot }) => plot === "curves");
  if (charts.length) heading(parent, "Curves");
  for (const chart of charts) {
    const points = (await frameOf("curves")).where("curve", chart.curve);
    const rows = runs.flatMap((run) => points.where("run", run).records());
    const field = (await frameOf("curve_ranges")).where("curve", chart.curve).records();
    addChartOf(parent, "", { ...chart, heading: "", rows, field });
  }
}

async function addRowsOf(parent, run, name) {
  const rows = sectionNamed(name) && (await frameOf(name)).where("run", run).without("run", "team");
  if (!rows?.rows.length) return;
  heading(parent, sectionNamed(name).title);
  addTable(parent, `run-${name}`, rows);
}

/** The counts are over all runs, also on a team's page, which has the tests of its own runs alone. */
function standingInWords({ measure, rank, better_than, worse_than, not_significant, depends_on_unjudged }) {
  const place = `Rank ${rank} of ${withCommas(outline.field.size)} by ${measure}.`;
  if (!(better_than + worse_than + not_significant)) return place;
  const apart = `significantly better than ${counted(better_than, "run")} and worse than ${withCommas(worse_than)}`;
  const doubt = depends_on_unjudged ? ` Unjudged documents bear on ${withCommas(depends_on_unjudged)} of these.` : "";
  return `${place} It is ${apart}, and cannot be told from ${withCommas(not_significant)}.${doubt}`;
}

async function showRun(parent, run, measure) {
  const standing = (await frameOf("standing")).where("run", run).without("run");
  const [{ team }] = (await frameOf("leaderboard")).where("run", run).records();
  const finding = standingInWords(standing.where("measure", measure).records()[0]);
  parent.append(element("h2", {}, team ? `${run} (${team})` : run), paragraph(finding, "finding"));
  addTable(parent, "run-scores", standing);

  heading(parent, "Each query against the field", sectionNamed("per_query").notice);
  const rows = await queriesOf(run, measure);
  const caption = `The run's ${measure} beside the worst, median and best.`;
  addChartOf(parent, measure, { name: "against-field", plot: "againstField", caption, rows });
  const scores = {
    score: [measure, `The run's ${measure}.`],
    from_median: ["From median", "The score minus the median."],
    min: ["Lowest", "The lowest score of any run."],
    median: ["Median", "The median over all runs."],
    max: ["Highest", "The highest score of any run."],
  };
  const queries = rows.map((query) => ({ ...query, from_median: query.score - query.median }));
  addTable(parent, "run-queries", await queryFrame(queries, measure, scores));
  await addCurves(parent, [run]);
  await addOpponents(parent, run, measure);
  for (const name of ["groups", "coverage", "reusability", "problems"]) await addRowsOf(parent, run, name);
}

/** Beside another run's name, a bare "worse" would seem to be about that run. */
async function addOpponents(parent, run, measure) {
  const { name, text, notice } = sectionNamed(outline.field.pairs);
  const tests = (await frameOf(name)).where("run", run).where("measure", measure).without("run", "measure", "mean");
  if (!tests.rows.length) return;
  const title = outline.field.team ? "Against the team's other runs" : "Against each other run";
  heading(parent, title, `By ${measure}.`, text, notice);
  const renamed = {
    baseline: { label: "Other run", meaning: "" },
    verdict: { label: `${run} is`, words: { better: "better than it", worse: "worse than it" } },
  };
  const columns = tests.columns.map((column) => ({ ...column, ...renamed[column.name] }));
  const inOrder = new Frame(columns, tests.rows).sorted("delta", "ascending");
  addTable(parent, "run-tests", inOrder, (other) => linkToRun(run, other));
}

/** The leaderboard corrects over fewer comparisons, so it can tell apart two runs that this view cannot. */
async function onTheLeaderboard(runs, measure, test) {
  const { best, measures } = outline.field;
  if (!runs.includes(best) || measure !== measures[0] || test?.verdict !== "not significant") return "";
  const other = runs.find((run) => run !== best);
  const [tied] = (await frameOf("leaderboard")).where("run", other).values("tied_with_best");
  if (tied !== "False") return "";
  return (
    "Corrected over only the comparisons with the best run, as on the leaderboard, " +
    `${other} is significantly worse than ${best}. Correcting over all pairs, as here, is stricter.`
  );
}

function pairInWords(run, other, measure, test) {
  const findings = {
    better: "is significantly better than",
    worse: "is significantly worse than",
    "not significant": "cannot be told from",
  };
  if (!findings[test?.verdict]) return `There is no test of ${measure} for these runs.`;
  const doubt = test.depends_on_unjudged === "True" ? " That verdict depends on unjudged documents." : "";
  return `By ${measure}, ${run} ${findings[test.verdict]} ${other}.${doubt}`;
}

async function showPair(parent, run, other, measure) {
  const { name, text, notice } = sectionNamed(outline.field.pairs);
  const tests = (await frameOf(name)).where("run", run).where("baseline", other).without("run", "baseline");
  const [test] = tests.where("measure", measure).records();
  parent.append(
    element("h2", {}, `${run} against ${other}`),
    paragraph(pairInWords(run, other, measure, test), "finding"),
    paragraph(await onTheLeaderboard([run, other], measure, test)),
    method(text),
    paragraph(notice, "notice"),
  );
  addTable(parent, "pair-tests", tests);

  heading(parent, "Query by query", sectionNamed("per_query").notice);
  const theirs = new Map((await queriesOf(other, measure)).map(({ query_id, score }) => [query_id, score]));
  const rows = (await queriesOf(run, measure))
    .filter(({ query_id }) => theirs.has(query_id))
    .map(({ query_id, text, score }) => {
      const baseline = theirs.get(query_id);
      return { query_id, text, score, baseline, change: score - baseline };
    });
  const caption = `The ${measure} of ${run} minus that of ${other}.`;
  addChartOf(parent, measure, { name: "pair", plot: "changes", title: `change in ${measure}`, caption, rows });
  const scores = {
    change: ["Change", caption],
    score: [run, `The ${measure} of ${run}.`],
    baseline: [other, `The ${measure} of ${other}.`],
  };
  addTable(parent, "pair-queries", await queryFrame(rows, measure, scores));
  await addCurves(parent, [run, other]);
}
