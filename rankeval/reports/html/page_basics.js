// What the page's scripts share. They are joined into one module.

const outline = JSON.parse(document.getElementById("outline").textContent);

/** A string among the children is always text, and never markup. */
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function counted(count, noun, plural = `${noun}s`) {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** The same function, which works out its result only once for each argument. */
function remembered(compute) {
  const results = new Map();
  return (key) => {
    if (!results.has(key)) results.set(key, compute(key));
    return results.get(key);
  };
}

/** One of the compressed parts of this file. */
async function unpacked(name, type) {
  const part = [...document.querySelectorAll("script[data-name]")].find((each) => each.dataset.name === name);
  const text = atob(part.textContent);
  const bytes = new Uint8Array(text.length).map((_, place) => text.charCodeAt(place));
  const content = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(content, { headers: { "content-type": type } });
}

const library = remembered(async (name) => {
  const source = await unpacked(`library ${name}`, "text/javascript");
  return import(URL.createObjectURL(await source.blob()));
});

/** All that a reader chooses is in the address, so that each view has a link and Back restores it. */
const address = {
  read: () => new URLSearchParams(location.hash.slice(1)),
  of: (choices) => `#${new URLSearchParams(Object.entries(choices).filter(([, value]) => value))}`,
  note(key, value) {
    history.replaceState(null, "", address.of({ ...Object.fromEntries(address.read()), [key]: value }));
  },
};

/** The link to a run against the field, or against another run. */
function linkToRun(run, other = "") {
  return address.of({ run, other, measure: address.read().get("measure") });
}
