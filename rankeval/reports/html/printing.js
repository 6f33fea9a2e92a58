// For paper, tables and charts are made again: in parts that fit a sheet, so that nothing has to shrink.

const PRINTED_CHART_WIDTH = 680;
const CHARACTERS_IN_A_LINE = 114;
const WIDEST_PRINTED_TEXT = 30;
// About five sheets of paper, over all the parts of a wide table.
const PRINTED_LINES = 350;

function printedWidth(column, rows) {
  const longest = (texts) => Math.max(...texts.map((text) => text.length));
  const cell = (row) => shown(column, column.values[row]) + (column.endings?.[row] ?? "");
  const longestCell = longest(rows.map(cell));
  return Math.max(longest(column.label.split(" ")), Math.min(longestCell, WIDEST_PRINTED_TEXT)) + 2;
}

/** Groups of columns that fit a line. Each starts with the columns that name the row. */
function panelsOf(frame, rows) {
  const widths = new Map(frame.columns.map((column) => [column, printedWidth(column, rows)]));
  const widthOf = (columns) => columns.reduce((sum, column) => sum + widths.get(column), 0);
  const [keys, others] = frame.keysAndOthers;
  const panels = [[...keys]];
  for (const column of others) {
    const isFull = widthOf([...panels.at(-1), column]) > CHARACTERS_IN_A_LINE;
    if (isFull && panels.at(-1).length > keys.length) panels.push([...keys]);
    panels.at(-1).push(column);
  }
  return panels;
}

function printedPanel(columns, rows) {
  function cell(column, row) {
    const value = column.values[row];
    const text = shown(column, value);
    const content = element(
      "span",
      { className: text.length > WIDEST_PRINTED_TEXT ? "long" : toneClass(column, value) },
      text,
    );
    return element("td", { className: column.kind }, content, endingOf(column, row));
  }
  const heading = columns.map(({ kind, label }) => element("th", { className: kind }, label));
  const body = rows.map((row) => element("tr", {}, ...columns.map((column) => cell(column, row))));
  return element("table", {}, element("thead", {}, element("tr", {}, ...heading)), element("tbody", {}, ...body));
}

function printedTable({ chosen, frame }) {
  const [count, total] = [chosen.rows.length, frame.rows.length];
  const panels = panelsOf(chosen, chosen.rows.slice(0, PRINTED_LINES));
  const rows = chosen.rows.slice(0, Math.ceil(PRINTED_LINES / panels.length));
  const passing = `The filters leave ${withCommas(count)} of ${counted(total, "row")}.`;
  const cut = `These are the first ${rows.length} of ${counted(count, "row")}. Filter the table, or download it.`;
  return [
    paragraph(count < total && passing, "notice"),
    paragraph(rows.length < count && cut, "notice"),
    ...panels.map((columns) => printedPanel(columns, rows)),
  ];
}

function removePrinted() {
  for (const copy of document.querySelectorAll(".printed")) copy.remove();
}

addEventListener("beforeprint", () => {
  const printed = (parts) => element("div", { className: "printed" }, ...parts);
  removePrinted();
  for (const sheet of document.querySelectorAll(".sheet")) sheet.after(printed(printedTable(tableIn.get(sheet))));
  for (const figure of document.querySelectorAll("figure"))
    figure.append(printed(drawingsOf(chartIn.get(figure), PRINTED_CHART_WIDTH).map(asElement)));
});
addEventListener("afterprint", removePrinted);
