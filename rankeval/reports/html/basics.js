// What the page's scripts share. They are joined into one module, after those of the charts.

const outline = JSON.parse(document.getElementById("outline").textContent);

/** A string among the children is always text, and never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function paragraph(text, className = "") {
  return text ? element("p", { className }, text) : "";
}

function method(...texts) {
  return element("p", { className: "method", tabIndex: -1 }, texts.filter(Boolean).join(" "));
}

/** The same function, which works out its result only once for each argument. */
function remembered(compute) {
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

/** The JSON in one of the compressed parts of this file. */
function unpacked(name) {
  const part = [...document.querySelectorAll("script[data-name]")].find((each) => each.dataset.name === name);
  const text = atob(part.textContent);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** Calls `draw` with the element's width, now and whenever that changes. */
function fitTo(container, draw) {
  let width = 0;
  function drawIfResized() {
    if (!container.clientWidth || container.clientWidth === width) return;
    width = container.clientWidth;
    draw(width);
  }
  drawIfResized();
  new ResizeObserver(() => requestAnimationFrame(drawIfResized)).observe(container);
}

/** All that a reader chooses is in the address, so that each view has a link and Back restores it. */
const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  of: (choices) => `#${new URLSearchParams(Object.entries(choices).filter(([, value]) => value))}`,
  note(choices) {
    history.replaceState(history.state, "", address.of({ ...Object.fromEntries(address.read()), ...choices }));
  },
};

/** The link to a campaign's run against the field, or against another run. Any other name has none. */
function linkToRun(run, other = "") {
  return outline.field?.runs.includes(run) ? address.of({ run, other, measure: address.read().get("measure") }) : null;
}
