// A campaign's run against the field, and two runs against each other.

const VERDICT = { name: "verdict", kind: "text", meaning: "How the chosen run compares, by the corrected test." };

function chooser(choices) {
  const { runs, measures } = outline.field;
  const menus = {};
  function menu(key, label, options, blank) {
    const entries = options.map((option) => new Option(option, option));
    menus[key] = element("select", { name: key, onchange: go }, ...(blank ? [new Option(blank, "")] : []), ...entries);
    if (options.includes(choices.get(key))) menus[key].value = choices.get(key);
    return element("label", {}, label, menus[key]);
  }
  function go() {
    location.hash = address.of(Object.fromEntries(Object.entries(menus).map(([key, each]) => [key, each.value])));
  }
  const run = menu("run", "Run", runs, "Choose a run");
  if (!menus.run.value) return element("form", { className: "chooser" }, run);
  const others = runs.filter((each) => each !== menus.run.value);
  return element(
    "form",
    { className: "chooser" },
    run,
    menu("other", "against", others, "the field"),
    menu("measure", "by", measures),
  );
}

function heading(parent, title, text) {
  parent.append(element("h3", {}, title), text ? element("p", {}, text) : "");
}

/** The tests that involve the run, each turned so that the run is compared with the other. */
async function testsOf(run) {
  const pairs = await frameOf(outline.field.pairs);
  const opposite = (value) => (value === null ? null : 0 - value);
  const turned = pairs
    .where("baseline", run)
    .records()
    .map((test) => ({
      ...test,
      run,
      baseline: test.run,
      mean: test.baseline_mean,
      baseline_mean: test.mean,
      delta: opposite(test.delta),
      ci_low: opposite(test.ci_high),
      ci_high: opposite(test.ci_low),
      effect_size: opposite(test.effect_size),
      wins: test.losses,
      losses: test.wins,
    }));
  const tests = [...pairs.where("run", run).records(), ...turned].map((test) => ({
    ...test,
    verdict: verdictOf(test),
  }));
  const [own, baseline, measure, ...others] = pairs.columns;
  return Frame.of([own, baseline, measure, VERDICT, ...others], tests);
}

function verdictOf({ p_adjusted, delta, measure }) {
  if (p_adjusted === null) return "not tested";
  if (p_adjusted >= outline.field.alpha) return "not told apart";
  return delta > 0 !== outline.field.lower_is_better.includes(measure) ? "better" : "worse";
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

/** A table of those records. `meanings` are those of its columns of scores. */
async function queryFrame(records, measure, meanings) {
  const queries = await frameOf("queries");
  const labels = ["query_id", "text"].map((name) => queries.column(name)).filter(Boolean);
  const numbers = Object.entries(meanings).map(([name, meaning]) => ({
    ...queries.column(`${measure} median`),
    name,
    meaning,
  }));
  return Frame.of([...labels, ...numbers], records);
}

async function addCurves(parent, runs) {
  const { curves, labels, runs: names } = outline.field;
  if (curves.recall) heading(parent, "Curves");
  for (const [curve, chart] of Object.entries(curves)) {
    const points = (await frameOf("curves")).where("curve", curve);
    const own = runs.flatMap((run) => points.where("run", run).records());
    const field = (await frameOf("curve_ranges")).where("curve", curve).records();
    await addChart(parent, chart, [
      ...field.map((point) => ({ ...point, role: "field", score: point.median })),
      ...own.map((point) => ({ ...point, role: "named", label: labels[names.indexOf(point.run)] })),
    ]);
  }
}

async function addRowsOf(parent, run, name) {
  const section = outline.sections.find((each) => each.name === name);
  if (!section) return;
  heading(parent, section.title);
  await addTable(parent, `run-${name}`, (await frameOf(name)).where("run", run).without("run"));
}

async function showRun(parent, run, measure) {
  const standing = (await frameOf("standing")).where("run", run).without("run");
  const [rank] = standing.where("measure", measure).values("rank");
  const team = (await frameOf("leaderboard")).where("run", run).records()[0].team;
  const place = `Rank ${rank} of ${outline.field.size.toLocaleString("en")} by ${measure}.`;
  parent.append(element("h2", {}, run), element("p", {}, team ? `Team ${team}. ${place}` : place));
  await addTable(parent, "run-scores", standing);

  heading(parent, "Each query against the field", outline.field.notes.per_query);
  const queries = (await queriesOf(run, measure)).map((query) => ({
    ...query,
    from_median: query.score - query.median,
  }));
  await addChart(parent, outline.field.against_field, queries, measure);
  const meanings = {
    score: `The run's ${measure}.`,
    from_median: "The score minus the median.",
    min: "The lowest score of any run.",
    median: "The median over all runs.",
    max: "The highest score of any run.",
  };
  await addTable(parent, "run-queries", await queryFrame(queries, measure, meanings));
  await addCurves(parent, [run]);
  if (outline.field.runs.length > 1) await addOpponents(parent, run, measure);
  for (const name of ["groups", "coverage", "reusability", "problems"]) await addRowsOf(parent, run, name);
}

async function addOpponents(parent, run, measure) {
  const tests = (await testsOf(run)).where("measure", measure).without("run", "measure", "mean");
  const count = (verdict) => counted(tests.where("verdict", verdict).rows.length, "run");
  const finding = `By ${measure}, corrected over all pairs, it is better than ${count("better")} and worse than ${count("worse")}, and cannot be told from ${count("not told apart")}.`;
  heading(
    parent,
    "Whom it beats",
    [tests.rows.length && finding, outline.field.notes[outline.field.pairs]].filter(Boolean).join(" "),
  );
  const inOrder = tests.sorted(tests.columns.indexOf(tests.column("delta")), "asc");
  await addTable(parent, "run-tests", inOrder, (other) => linkToRun(run, other));
}

/** The leaderboard corrects over fewer comparisons, so it can tell apart two runs that this view cannot. */
async function onTheLeaderboard(runs, measure) {
  const { best, measures } = outline.field;
  if (!runs.includes(best) || measure !== measures[0]) return "";
  const other = runs.find((run) => run !== best);
  const [tied] = (await frameOf("leaderboard")).where("run", other).values("tied_with_best");
  const verdict = tied === "True" ? "cannot be told from" : "is significantly worse than";
  return (
    `Corrected over only the comparisons with the best run, as on the leaderboard, ${other} ${verdict} ${best}. ` +
    "Correcting over all pairs, as here, is stricter."
  );
}

async function showPair(parent, run, other, measure) {
  const tests = (await testsOf(run)).where("baseline", other).without("run", "baseline");
  const [verdict] = tests.where("measure", measure).values("verdict");
  const findings = {
    better: "is significantly better than",
    worse: "is significantly worse than",
    "not told apart": "cannot be told from",
  };
  const finding = findings[verdict]
    ? `By ${measure}, ${run} ${findings[verdict]} ${other}.`
    : `There is no test of ${measure} for these runs.`;
  parent.append(element("h2", {}, `${run} against ${other}`), element("p", { className: "finding" }, finding));
  parent.append(element("p", {}, await onTheLeaderboard([run, other], measure)));
  parent.append(
    element("p", {}, [outline.field.method, outline.field.notes[outline.field.pairs]].filter(Boolean).join(" ")),
  );
  await addTable(parent, "pair-tests", tests);

  heading(parent, "Query by query", outline.field.notes.per_query);
  const theirs = new Map((await queriesOf(other, measure)).map(({ query_id, score }) => [query_id, score]));
  const shared = (await queriesOf(run, measure)).filter(({ query_id }) => theirs.has(query_id));
  const changes = shared.map((query) => ({
    ...query,
    baseline: theirs.get(query.query_id),
    change: query.score - theirs.get(query.query_id),
  }));
  await addChart(parent, outline.field.changes, changes, measure);
  const meanings = {
    score: `The ${measure} of ${run}.`,
    baseline: `The ${measure} of ${other}.`,
    change: "The score minus the baseline.",
  };
  await addTable(parent, "pair-queries", await queryFrame(changes, measure, meanings));
  await addCurves(parent, [run, other]);
}
