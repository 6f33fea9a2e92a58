// Tables on the screen. Only one page of rows is drawn at a time, so a million rows cost no more than a hundred.

const ROWS_UNPAGED = 200;
const ROWS_ON_A_PAGE = 100;
const ROWS_WITHOUT_FILTERS = 3;
const LONG_LABEL = 48;
// Keys that would take more of the width than this are stacked in one column, to leave room for the scores.
const SHARE_FOR_KEYS = 0.55;
const BYTE_ORDER_MARK = "\ufeff";
const RUN_COLUMNS = ["run", "baseline"];

/** The table that each element of the class "sheet" shows. */
const tableIn = new WeakMap();

/** `name` is the table's in the address and in a download. `link` gives the address for a run's name. */
function addTable(parent, name, frame, link = linkToRun) {
  if (!frame.rows.length) return parent.append(paragraph("None."));
  const table = new Table(name, frame, link);
  tableIn.set(table.sheet, table);
  parent.append(table.sheet, meaningsOf(frame));
  fitTo(table.sheet, (width) => table.layOut(width));
}

class Table {
  constructor(name, frame, link) {
    this.name = name;
    this.frame = frame;
    this.link = link;
    this.filters = new Map(frame.columns.map((column) => [column, this.filterBox(column)]));
    this.sameInAllRows = keysThatNeverVary(frame);
    this.head = element("thead");
    this.body = element("tbody");
    const region = { className: "scroller", tabIndex: 0, role: "region", ariaLabel: name };
    this.scroller = element("div", region, element("table", {}, this.head, this.body));
    this.scroller.addEventListener("scroll", () => this.markOverflow());
    this.tools = element("div", { className: "tools" });
    const same = this.sameInAllRows.map((column) => `${column.label}: ${shown(column, frame.values(column.name)[0])}`);
    const more = element("span", { className: "more" }, "Scroll for more columns →");
    const hint = element("p", { className: "above" }, element("span", {}, same.join(" · ")), more);
    this.sheet = element("div", { className: "sheet", id: `${name}-table` }, hint, this.scroller, this.tools);
    this.choose();
  }

  /** What the address says of this table's `sort`, its `page`, or a column's filter. */
  setting(key) {
    return address.read().get(`${this.name}.${key}`) ?? "";
  }

  change(key, value) {
    address.note({ [`${this.name}.page`]: "", [`${this.name}.${key}`]: value });
    this.choose();
    this.drawRows();
    this.scroller.scrollTop = 0;
  }

  get order() {
    const [, direction, name] = this.setting("sort").match(/^(ascending|descending):(.*)$/s) ?? [];
    return this.frame.column(name) ? { name, direction } : {};
  }

  /** `chosen` are the rows that pass the filters, in order. */
  choose() {
    const passing = this.frame.filtered([...this.filters.values()].map((box) => box.value));
    const { name, direction } = this.order;
    this.chosen = direction ? passing.sorted(name, direction) : passing;
  }

  filterBox(column) {
    const key = `filter.${column.name}`;
    return element("input", {
      type: "text",
      name: column.name,
      size: 1,
      autocomplete: "off",
      autocapitalize: "off",
      value: this.setting(key),
      title: column.kind === "text" ? "A whole value, or a part of one" : "A number, or a limit such as >0.5 or <=10",
      ariaLabel: `Filter by ${column.label}`,
      oninput: ({ target }) => this.change(key, target.value),
    });
  }

  /** Each press goes on to the next order, and the third goes back to the table's own. */
  sortButton(column) {
    const directions = column.kind === "decimal" ? ["descending", "ascending"] : ["ascending", "descending"];
    const onclick = () => {
      const { name, direction } = this.order;
      const next = directions[name === column.name ? directions.indexOf(direction) + 1 : 0];
      this.change("sort", next && `${next}:${column.name}`);
    };
    const inTwoLines = `min-width: ${Math.min(column.label.length, LONG_LABEL) * 0.5}ch`;
    return element("button", { onclick, name: column.name, title: column.meaning, style: inTwoLines }, column.label);
  }

  /** `stacks` has the columns that share each cell of a row. The first `fixed` of them stay in view. */
  layOut(width) {
    const [keys, others] = this.frame.without(...this.sameInAllRows.map(({ name }) => name)).keysAndOthers;
    const alone = (columns) => columns.map((column) => [column]);
    for (const ofKeys of [alone(keys), [keys]]) {
      this.stacks = [...ofKeys, ...alone(others)];
      this.fixed = ofKeys.length;
      this.drawHeading();
      this.drawRows();
      if (this.fixedWidth <= width * SHARE_FOR_KEYS || this.scroller.scrollWidth <= width) break;
    }
  }

  row(tag, contentOf) {
    const cells = this.stacks.map((columns, place) => {
      const isFixed = place < this.fixed;
      const className = isFixed ? `fixed ${columns.length > 1 ? "text" : columns[0].kind}` : columns[0].kind;
      const style = isFixed ? `left: var(--left-${place})` : "";
      return element(tag, { className, style }, ...columns.map(contentOf));
    });
    return element("tr", {}, ...cells);
  }

  drawHeading() {
    const filters = this.row("td", (column, _, stack) =>
      Object.assign(this.filters.get(column), { placeholder: stack.length > 1 ? column.label : "filter" }),
    );
    filters.hidden = this.frame.rows.length <= ROWS_WITHOUT_FILTERS;
    this.head.replaceChildren(
      this.row("th", (column) => this.sortButton(column)),
      filters,
    );
  }

  content(column, row) {
    const value = column.values[row];
    const text = shown(column, value);
    const href = RUN_COLUMNS.includes(column.name) && this.link(value);
    const className = toneClass(column, value);
    const content = href ? element("a", { href, className }, text) : element("span", { className }, text);
    content.append(endingOf(column, row));
    content.dataset.column = column.name;
    return content;
  }

  drawRows() {
    const { rows } = this.chosen;
    const size = rows.length > ROWS_UNPAGED ? ROWS_ON_A_PAGE : ROWS_UNPAGED;
    const pages = Math.ceil(rows.length / size);
    const page = Math.max(1, Math.min(pages, parseInt(this.setting("page")) || 1));
    const onPage = rows.slice((page - 1) * size, page * size);
    this.body.replaceChildren(...onPage.map((row) => this.row("td", (each) => this.content(each, row))));
    this.drawTools(page, pages, (page - 1) * size + 1, (page - 1) * size + onPage.length);

    const { name, direction } = this.order;
    for (const button of this.head.querySelectorAll("button")) button.className = button.name === name ? direction : "";
    for (const cell of this.head.rows[0].cells) cell.ariaSort = cell.querySelector(`.${direction}`) && direction;
    this.placeFixedColumns();
    this.markOverflow();
  }

  /** The style needs their sizes, to line them up and to keep the focus from hiding under them. */
  placeFixedColumns() {
    const { style } = this.scroller;
    this.fixedWidth = 0;
    for (const [place, cell] of [...this.head.rows[0].cells].slice(0, this.fixed).entries()) {
      style.setProperty(`--left-${place}`, `${this.fixedWidth}px`);
      this.fixedWidth += cell.getBoundingClientRect().width;
    }
    style.setProperty("--fixed-width", `${this.fixedWidth}px`);
    style.setProperty("--heading-height", `${this.head.offsetHeight}px`);
  }

  markOverflow() {
    const { scrollLeft, scrollWidth, clientWidth, scrollTop, scrollHeight, clientHeight } = this.scroller;
    this.sheet.classList.toggle("has-rows-below", scrollTop + clientHeight < scrollHeight - 1);
    this.sheet.classList.toggle("overflows", scrollWidth > clientWidth + 1);
    this.sheet.classList.toggle("scrolled", scrollLeft > 0);
    this.sheet.classList.toggle("at-end", scrollLeft + clientWidth >= scrollWidth - 1);
  }

  drawTools(page, pages, first, last) {
    const [count, total] = [this.chosen.rows.length, this.frame.rows.length];
    const range = pages > 1 ? `Rows ${withCommas(first)} to ${withCommas(last)} of ${withCommas(count)}` : "";
    const passing = count < total ? `The filters leave ${withCommas(count)} of ${counted(total, "row")}` : "";
    const status = element("span", { role: "status" }, [range, passing].filter(Boolean).join(". "));
    const button = (name, label, onclick) => element("button", { name, onclick }, label);
    const turn = (label, to) =>
      Object.assign(
        button(label, label, () => this.change("page", to)),
        { disabled: !to },
      );

    const focused = this.tools.contains(document.activeElement) && document.activeElement.name;
    this.tools.replaceChildren(
      ...(pages > 1 ? [turn("Previous", page - 1), turn("Next", page < pages && page + 1)] : []),
      button("download", `Download ${counted(count, "row")}`, () => download(this.name, this.chosen)),
      count < total ? button("all", `Download all ${withCommas(total)}`, () => download(this.name, this.frame)) : "",
      button("copy", "Copy", async () => status.replaceChildren(await copied(this.chosen))),
      status,
    );
    if (focused) this.tools.querySelector(`[name=${focused}]`)?.focus();
  }
}

/** These are stated once, above the table, as long as another key is left to name the rows. */
function keysThatNeverVary(frame) {
  const [keys] = frame.keysAndOthers;
  const isConstant = ({ kind, values }) =>
    kind === "text" && frame.rows.every((row) => values[row] === values[frame.rows[0]]);
  const constant = keys.filter(isConstant);
  return constant.length < keys.length ? constant : constant.slice(1);
}

/** The class that colours and marks a verdict. */
function toneClass({ tones = {} }, value) {
  return Object.hasOwn(tones, value) ? tones[value] : "";
}

/** What follows a number, such as its spread and its mark. All are as wide, so that the numbers stay in line. */
function endingOf({ endings }, row) {
  if (!endings) return "";
  const style = `min-width: ${longestEnding(endings) * 1.1}ch`;
  const pieces = [...endings[row]].map((piece) => element("span", { className: outline.marks[piece] ?? "" }, piece));
  return element("span", { className: "ending", style }, ...pieces);
}

const longestEnding = remembered((endings) => endings.reduce((longest, { length }) => Math.max(longest, length), 0));

function download(name, frame) {
  const file = new Blob([BYTE_ORDER_MARK, delimited(frame, outline.csv.delimiter)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: `${name}.csv` }).click();
}

/** Gives what to tell the reader. A page that is served without TLS has no clipboard, and any page may be denied it. */
async function copied(frame) {
  try {
    await navigator.clipboard.writeText(delimited(frame, "\t"));
    return `Copied ${counted(frame.rows.length, "row")}.`;
  } catch {
    return "Nothing was copied, since the browser does not allow it here. Download the rows instead.";
  }
}

function meaningsOf(frame) {
  const entries = frame.columns
    .filter(({ meaning }) => meaning)
    .flatMap(({ label, meaning }) => [element("dt", {}, label), element("dd", {}, meaning)]);
  return entries.length
    ? element("details", {}, element("summary", {}, "What the columns mean"), element("dl", {}, ...entries))
    : "";
}
