// Sorts, filters and pages each table. Its rows are unpacked on first use, and only ever set as text.
async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function shown(value, heading) {
  if (value === null) return "-";
  if (heading.className !== "f") return String(value);
  const isP = ["p", "p_adjusted"].includes(heading.textContent);
  return isP && value === 0 ? "<0.0001" : (value / 10000).toFixed(4);
}

function setUp(sheet) {
  const headings = [...sheet.querySelectorAll("th")];
  const search = sheet.querySelector("input");
  const size = Number(sheet.dataset.shown);
  const byName = new Intl.Collator("en", { numeric: true }).compare;
  let unpacked, columns, rows, sorted = -1, sign = 1, first = 0;

  function select() {
    const words = search ? search.value.toLowerCase().split(/\s+/).filter(Boolean) : [];
    const texts = columns.filter((_, place) => headings[place].className === "t");
    const has = (row, word) => texts.some((column) => column[row].toLowerCase().includes(word));
    rows = [...columns[0].keys()].filter((row) => words.every((word) => has(row, word)));
    first = 0;
    if (sorted < 0) return;
    const values = columns[sorted];
    const compare = typeof values.find((value) => value !== null) === "string" ? byName : (a, b) => a - b;
    rows.sort((a, b) => (values[a] === null) - (values[b] === null) || sign * compare(values[a], values[b]));
  }

  function draw() {
    const body = document.createElement("tbody");
    for (const row of rows.slice(first, first + size)) {
      const line = body.insertRow();
      headings.forEach((heading, place) => {
        Object.assign(line.insertCell(), { className: heading.className, textContent: shown(columns[place][row], heading) });
      });
    }
    sheet.querySelector("tbody").replaceWith(body);
    headings.forEach((heading, place) => {
      heading.ariaSort = place !== sorted ? null : sign > 0 ? "ascending" : "descending";
    });
    if (search) {
      const last = Math.min(first + size, rows.length);
      sheet.querySelector(".range").textContent = `Rows ${Math.min(first + 1, last)} to ${last} of ${rows.length.toLocaleString("en")}`;
    }
  }

  const after = (change) => async () => {
    columns = await (unpacked ??= unpack(sheet.dataset.rows));
    if (!rows) select();
    change();
    draw();
  };

  headings.forEach((heading, place) => {
    heading.onclick = after(() => {
      sign = place === sorted ? -sign : 1;
      sorted = place;
      select();
    });
  });
  if (search) {
    search.oninput = after(select);
    sheet.querySelector(".previous").onclick = after(() => (first = Math.max(0, first - size)));
    sheet.querySelector(".next").onclick = after(() => (first += first + size < rows.length ? size : 0));
  }
}

document.querySelectorAll(".sheet").forEach(setUp);
