// Tables as data: columns of values, and the numbers of the rows that are in use.

const SMALLEST_P = 0.0001;
const naturally = new Intl.Collator("en", { numeric: true }).compare;

class Frame {
  /** A column has a `name`, a `kind` (text, whole, decimal or p), a `meaning` and `values`. */
  constructor(columns, rows = columns[0]?.values.map((_, row) => row) ?? []) {
    this.columns = columns;
    this.rows = rows;
  }

  column(name) {
    return this.columns.find((column) => column.name === name);
  }

  values(name) {
    const { values } = this.column(name);
    return this.rows.map((row) => values[row]);
  }

  where(name, wanted) {
    const { values } = this.column(name);
    return new Frame(
      this.columns,
      this.rows.filter((row) => values[row] === wanted),
    );
  }

  without(...names) {
    return new Frame(
      this.columns.filter((column) => !names.includes(column.name)),
      this.rows,
    );
  }

  records() {
    return this.rows.map((row) => Object.fromEntries(this.columns.map(({ name, values }) => [name, values[row]])));
  }

  /** `columns` describe the fields of the records. */
  static of(columns, records) {
    return new Frame(
      columns.map((column) => ({ ...column, values: records.map((record) => record[column.name] ?? null) })),
    );
  }

  /** `filters` has a text for each column. */
  filtered(filters) {
    const tests = this.columns.flatMap((column, place) => (filters[place] ? [rowTest(column, filters[place])] : []));
    return new Frame(
      this.columns,
      this.rows.filter((row) => tests.every((test) => test(row))),
    );
  }

  /** Rows without a value come last in both directions. */
  sorted(place, direction) {
    const keys = sortKeys(this.columns[place]);
    const sign = direction === "desc" ? -1 : 1;
    const order = (one, other) => (keys[one] === null) - (keys[other] === null) || sign * (keys[one] - keys[other]);
    return new Frame(this.columns, [...this.rows].sort(order));
  }
}

const frameOf = remembered(async (name) => {
  const content = await (await unpacked(`table ${name}`, "application/json")).json();
  const columns = content.map(({ labels, values, ...about }) => ({
    ...about,
    values: labels ? values.map((code) => labels[code] ?? null) : values,
  }));
  return new Frame(columns);
});

function sortKeys({ kind, values }) {
  if (kind !== "text") return values;
  const distinct = [...new Set(values)].filter((value) => value !== null).sort(naturally);
  const places = new Map(distinct.map((value, place) => [value, place]));
  return values.map((value) => places.get(value) ?? null);
}

/** Text that is a whole value of the column picks only that value, so that run1 is not also run10. */
function rowTest(column, text) {
  const { kind, values } = column;
  if (kind === "text") {
    const part = text.toLowerCase();
    return values.includes(text) ? (row) => values[row] === text : (row) => values[row]?.toLowerCase().includes(part);
  }
  const [, sign, written] = text.trim().match(/^([<>]=?|=|)\s*(.*)$/s);
  const limit = Number(written.replace(",", ".")) / (column.scale ?? 1);
  const equals = (value) => (kind === "whole" ? value === limit : shown(column, value).startsWith(written));
  const tests = {
    "<": (value) => value < limit,
    "<=": (value) => value <= limit,
    ">": (value) => value > limit,
    ">=": (value) => value >= limit,
  };
  return (row) => written === "" || (values[row] !== null && (tests[sign] ?? equals)(values[row]));
}

/** A value as the terminal shows it. */
function shown({ kind, places, scale }, value) {
  if (value === null) return "-";
  if (kind === "text" || kind === "whole") return String(value);
  if (kind === "p" && value < SMALLEST_P) return `<${SMALLEST_P}`;
  return scale === 1 ? rounded(value, places) : (rounded(value, places + 2) * scale).toFixed(places);
}

/** toFixed rounds an exact half up, where Python and C round it to the even digit. */
function rounded(value, places) {
  const isHalf = Math.abs(value * 2 ** (places + 1)) % 2 === 1;
  if (!isHalf) return value.toFixed(places);
  return value.toLocaleString("en", {
    minimumFractionDigits: places,
    maximumFractionDigits: places,
    roundingMode: "halfEven",
    useGrouping: false,
  });
}

/** CSV or TSV. An apostrophe keeps a spreadsheet from running text as a formula. */
function delimited(frame, delimiter) {
  const formula = new RegExp(outline.csv.formula);
  const cell = (value) => {
    if (value === null) return "";
    if (typeof value === "number") return String(value).replace(".", outline.csv.decimal);
    const text = formula.test(value) && !Number.isFinite(Number(value)) ? `'${value}` : value;
    return /["\r\n\t;,]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  const line = (values) => `${values.map(cell).join(delimiter)}\n`;
  const heading = line(frame.columns.map(({ name }) => name));
  return heading + frame.rows.map((row) => line(frame.columns.map(({ values }) => values[row]))).join("");
}
