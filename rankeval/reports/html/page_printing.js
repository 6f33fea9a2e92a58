// On paper a table has all its rows, and columns that would leave the page go into further tables.

// A table that is a little too wide gets smaller type, since a further table would take more pages.
const CHARACTERS_IN_A_LINE = 126;
const MOST_CHARACTERS_IN_A_LINE = 148;
const WIDEST_PRINTED_TEXT = 26;
const KEY_COLUMNS = ["run", "by", "group", "baseline", "measure", "collection", "seed", "qrels", "query_id", "doc_id"];
const MOST_PRINTED_ROWS = 10000;

function printedWidth(frame, column) {
  const longestWord = Math.max(...column.name.split(" ").map((word) => word.length));
  const longestCell = frame.rows.reduce(
    (longest, row) => Math.max(longest, shown(column, column.values[row]).length),
    0,
  );
  return Math.max(longestWord, Math.min(longestCell, WIDEST_PRINTED_TEXT)) + 2;
}

/** Groups of columns that fit a line. Each starts with the columns that name the row. */
function panelsOf(frame) {
  const widths = new Map(frame.columns.map((column) => [column, printedWidth(frame, column)]));
  const widthOf = (columns) => columns.reduce((sum, column) => sum + widths.get(column), 0);
  const keys = frame.columns.filter((column, place) => place === 0 || KEY_COLUMNS.includes(column.name));
  const panels = [[...keys]];
  for (const column of frame.columns.filter((each) => !keys.includes(each))) {
    const isFull = widthOf([...panels.at(-1), column]) > MOST_CHARACTERS_IN_A_LINE;
    if (isFull && panels.at(-1).length > keys.length) panels.push([...keys]);
    panels.at(-1).push(column);
  }
  return panels.map((columns) => ({ columns, zoom: Math.min(1, CHARACTERS_IN_A_LINE / widthOf(columns)) }));
}

function printedTable({ columns, zoom }, rows) {
  const cell = (tag, column, text) => element(tag, { className: column.kind }, text);
  const heading = element("tr", {}, ...columns.map((column) => cell("th", column, column.name)));
  const body = rows.map((row) =>
    element("tr", {}, ...columns.map((column) => cell("td", column, shown(column, column.values[row])))),
  );
  return element("table", { style: `zoom: ${zoom}` }, element("thead", {}, heading), element("tbody", {}, ...body));
}

function printed({ frame, total }) {
  const count = frame.rows.length;
  const part = count > MOST_PRINTED_ROWS ? new Frame(frame.columns, frame.rows.slice(0, ROWS_ON_A_PAGE)) : frame;
  const notes = [];
  if (count < total) notes.push(`The filters leave ${counted(count, "row")} of ${total.toLocaleString("en")}.`);
  if (part !== frame)
    notes.push(
      `${counted(count, "row")} are too many to print, so these are the first ${ROWS_ON_A_PAGE}. Filter the table, or download it.`,
    );
  const tables = panelsOf(part).map((panel) => printedTable(panel, part.rows));
  return element(
    "div",
    { className: "printed" },
    ...notes.map((note) => element("p", { className: "notice" }, note)),
    ...tables,
  );
}

function removePrinted() {
  for (const copy of document.querySelectorAll(".printed")) copy.remove();
}

addEventListener("beforeprint", () => {
  removePrinted();
  for (const sheet of document.querySelectorAll(".sheet")) sheet.after(printed(rowsInView.get(sheet)()));
});
addEventListener("afterprint", removePrinted);
