// Tables as data: columns of values, and the numbers of the rows that are in use.

const naturally = new Intl.Collator("en", { numeric: true }).compare;

class Frame {
  /** A column has a `name`, a `label`, a `meaning`, `values`, and what `shown` needs. Those that name a row are keys. */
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
    const tests = this.columns.flatMap((column, place) => {
      const testOf = column.kind === "text" ? textTest : numberTest;
      return filters[place].trim() ? [testOf(column, filters[place])] : [];
    });
    return new Frame(
      this.columns,
      this.rows.filter((row) => tests.every((test) => test(row))),
    );
  }

  /** Rows without a value come last in both directions. */
  sorted(name, direction) {
    const keys = sortKeys(this.column(name));
    const sign = direction === "descending" ? -1 : 1;
    const order = (one, other) => (keys[one] === null) - (keys[other] === null) || sign * (keys[one] - keys[other]);
    return new Frame(this.columns, this.rows.toSorted(order));
  }

  /** The columns that name a row, and the others. Without any key, the first column names it. */
  get keysAndOthers() {
    const keys = this.columns.filter((column, place) => column.is_key || place === 0);
    return [keys, this.columns.filter((column) => !keys.includes(column))];
  }
}

const frameOf = remembered(async (name) => {
  const columns = (await unpacked(`table ${name}`)).map(({ labels, values, ...about }) => ({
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
function textTest(column, typed) {
  const textOf = new Map([...new Set(column.values)].map((value) => [value, shown(column, value)]));
  const whole = [typed, typed.trim()].find((text) => [...textOf.values()].includes(text));
  const part = typed.trim().toLowerCase();
  const passes = (text) => (whole ? text === whole : text.toLowerCase().includes(part));
  return (row) => passes(textOf.get(column.values[row]));
}

/** A value that is shown as the limit counts as equal to it. But p is below a level whenever it is for the verdict. */
function numberTest(column, typed) {
  const [, sign, written] = typed
    .trim()
    .replace(",", ".")
    .match(/^([<>]=?|=|)\s*(.*)$/s);
  const limit = Number(written) / (column.scale ?? 1);
  const isEqual = (value) => value === limit || Number(shown(column, value)) === Number(written);
  const isApart = (value) => column.kind === "p" || !isEqual(value);
  const startsAlike = (value) => column.kind !== "whole" && shown(column, value).startsWith(written);
  const tests = {
    "<": (value) => value < limit && isApart(value),
    ">": (value) => value > limit && isApart(value),
    "<=": (value) => value < limit || isEqual(value),
    ">=": (value) => value > limit || isEqual(value),
  };
  const passes = tests[sign] ?? ((value) => isEqual(value) || startsAlike(value));
  return (row) => written === "" || (column.values[row] !== null && passes(column.values[row]));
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
