// Tables on the screen. DataTables draws one page of rows at a time, so a million rows cost it nothing.

const MOST_ROWS_UNPAGED = 200;
const ROWS_ON_A_PAGE = 100;
const LONG_TEXT = 48;
const BYTE_ORDER_MARK = "\ufeff";
const RUN_COLUMNS = ["run", "baseline"];

/** For each table on the screen, a function that gives its rows as filtered and sorted. */
const rowsInView = new WeakMap();

/** `name` is the table's in the address and in a download. `link` gives the address for a run's name. */
async function addTable(parent, name, frame, link = linkToRun) {
  if (!frame.rows.length) return parent.append(element("p", {}, "None."));
  const { default: DataTable } = await library("tables");
  const filters = frame.columns.map((column) => filterBox(column, `${name}:${column.name}`));
  let chosen = frame;

  function supplyRows({ draw, start, length, order: [order] }, respond) {
    chosen = frame.filtered(filters.map((box) => box.value));
    if (order?.dir) chosen = chosen.sorted(order.column, order.dir);
    const data = chosen.rows.slice(start, start + length).map((row) => ({ row }));
    respond({ draw, data, recordsTotal: frame.rows.length, recordsFiltered: chosen.rows.length });
  }

  const table = element("table", { className: "compact hover" }, headingOf(frame, filters));
  const sheet = element("div", { className: "sheet", id: `${name}-table` }, table);
  parent.append(sheet, meaningsOf(frame));
  rowsInView.set(sheet, () => ({ frame: chosen, total: frame.rows.length }));

  const isPaged = frame.rows.length > MOST_ROWS_UNPAGED;
  const drawn = new DataTable(table, {
    serverSide: true,
    ajax: supplyRows,
    autoWidth: false,
    orderCellsTop: true,
    orderMulti: false,
    order: orderInAddress(name, frame),
    pageLength: isPaged ? ROWS_ON_A_PAGE : MOST_ROWS_UNPAGED,
    columns: frame.columns.map((column) => columnSettings(column, link)),
    layout: {
      topStart: null,
      topEnd: null,
      bottomStart: [toolsFor(name, frame, () => chosen), "info"],
      bottomEnd: isPaged ? { paging: { buttons: 5 } } : null,
    },
    language: {
      info: "Rows _START_ to _END_ of _TOTAL_",
      infoEmpty: "No rows",
      infoFiltered: "(of _MAX_ in all)",
      zeroRecords: "No row passes the filters.",
    },
  });
  const scroller = Object.assign(table.parentElement, { tabIndex: 0, role: "region", ariaLabel: name });
  drawn.on("draw", () => {
    const [place, direction] = drawn.order()[0] ?? [];
    address.note(`${name}.sort`, direction && `${direction}:${frame.columns[place].name}`);
    scroller.scrollTop = 0;
  });
  for (const box of filters) box.addEventListener("input", () => drawn.draw());
}

function orderInAddress(name, frame) {
  const [, direction, heading] =
    address
      .read()
      .get(`${name}.sort`)
      ?.match(/^(asc|desc):(.*)$/s) ?? [];
  const place = frame.columns.findIndex((column) => column.name === heading);
  return place < 0 ? [] : [[place, direction]];
}

function filterBox(column, key) {
  const isText = column.kind === "text";
  const box = element("input", {
    type: "text",
    size: 1,
    autocomplete: "off",
    value: address.read().get(key) ?? "",
    placeholder: "filter",
    title: isText ? "A whole value, or a part of one" : "A number, or a limit such as >0.5 or <=10",
    ariaLabel: `Filter by ${column.name}`,
  });
  box.addEventListener("input", () => address.note(key, box.value));
  return box;
}

function headingOf(frame, filters) {
  const names = frame.columns.map(({ name, meaning }) => element("th", { title: meaning }, name));
  const boxes = filters.map((box) => element("td", {}, box));
  return element(
    "thead",
    {},
    element("tr", {}, ...names),
    element("tr", { hidden: frame.rows.length === 1 }, ...boxes),
  );
}

function columnSettings(column, link) {
  const isText = column.kind === "text";
  const isLong = isText && column.values.some((value) => value?.length > LONG_TEXT);
  function render(_, purpose, { row }) {
    if (purpose !== "display") return "";
    const value = column.values[row];
    const isRun = RUN_COLUMNS.includes(column.name) && outline.field?.runs.includes(value);
    return isRun ? element("a", { href: link(value) }, value) : element("span", {}, shown(column, value));
  }
  return {
    data: null,
    render,
    type: isText ? "string" : "num",
    className: isLong ? "long" : "",
    orderSequence: column.kind === "decimal" ? ["desc", "asc", ""] : ["asc", "desc", ""],
  };
}

function toolsFor(name, frame, chosen) {
  function download() {
    const file = new Blob([BYTE_ORDER_MARK, delimited(frame, outline.csv.delimiter)], { type: "text/csv" });
    element("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
  }
  const status = element("span", { role: "status" });
  async function copy() {
    await navigator.clipboard.writeText(delimited(chosen(), "\t"));
    status.textContent = `Copied ${counted(chosen().rows.length, "row")}.`;
  }
  return element(
    "div",
    { className: "tools" },
    element("button", { onclick: download, title: "Every row, whatever the filters" }, "Download CSV"),
    element("button", { onclick: copy, title: "Every row that passes the filters" }, "Copy"),
    status,
  );
}

function meaningsOf(frame) {
  const entries = frame.columns
    .filter(({ meaning }) => meaning)
    .flatMap(({ name, meaning }) => [element("dt", {}, name), element("dd", {}, meaning)]);
  return entries.length
    ? element("details", {}, element("summary", {}, "What the columns mean"), element("dl", {}, ...entries))
    : "";
}
