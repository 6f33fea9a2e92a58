// Numbers and names as text. The charts' scripts also run outside a browser, so they use only the language itself.

const SMALLEST_P = 0.0001;
const FONT = "Helvetica, Arial, Liberation Sans, sans-serif";
const FONT_SIZE = 12;
const ELLIPSIS = "…";
// Of a shared start or end, this many characters stay, so that a name is still recognised.
const KEPT_OF_SHARED = 4;

function withCommas(count) {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

function counted(count, noun, plural = `${noun}s`) {
  return `${withCommas(count)} ${count === 1 ? noun : plural}`;
}

/** A value as the terminal shows it. The `kind` is text, whole, decimal or p. */
function shown({ kind, places, scale, words }, value) {
  if (value === null) return "-";
  if (kind === "text" || kind === "whole") return words && Object.hasOwn(words, value) ? words[value] : String(value);
  if (kind === "p" && value < SMALLEST_P) return `<${SMALLEST_P}`;
  return scale === 1 ? rounded(value, places) : (rounded(value, places + 2) * scale).toFixed(places);
}

/** toFixed rounds an exact half up, where Python and C round it to the even digit. */
function rounded(value, places) {
  const isHalf = Math.abs(value * 2 ** (places + 1)) % 2 === 1;
  const unit = 10 ** places;
  return (isHalf ? (2 * Math.round((value * unit) / 2)) / unit : value).toFixed(places);
}

/** Control characters are spelled out, since SVG cannot hold them. */
function printable(text) {
  return text.replace(/\p{C}/gu, (character) => `\\u${character.codePointAt(0).toString(16).padStart(4, "0")}`);
}

/** In pixels, and never much under the width in Helvetica. A browser measures its own font instead. */
let textWidth = (text) => {
  const ems = (character) => {
    if (" .,:;!|'()[]/-fijlrtI".includes(character)) return 0.34;
    if ("mwMW@%".includes(character) || character > "\u2000") return 1;
    return character === character.toLowerCase() ? 0.57 : 0.73;
  };
  return FONT_SIZE * [...text].reduce((sum, character) => sum + ems(character), 0);
};

function widest(texts) {
  return Math.max(0, ...texts.map(textWidth));
}

function wrapped(text, room) {
  const lines = [];
  for (const word of printable(text).split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && textWidth(longer) <= room) lines[lines.length - 1] = longer;
    else lines.push(withoutMiddle(word, room));
  }
  return lines;
}

function withoutMiddle(text, room) {
  const characters = [...text];
  let short = text;
  for (let kept = Math.min(characters.length - 1, Math.floor(room / 4)); kept > 1 && textWidth(short) > room; kept--) {
    const start = Math.floor(kept / 2);
    short = [...characters.slice(0, start), ELLIPSIS, ...characters.slice(start - kept)].join("");
  }
  return short;
}

/** How many characters all the lists of characters start with. */
function sharedStart([first, ...others]) {
  const place = first.findIndex((character, at) => others.some((other) => other[at] !== character));
  return place < 0 ? first.length : place;
}

/** Labels that fit the room, and all differ. Long names lose what they share before they lose their middle. */
function labelsFor(names, room) {
  const texts = names.map(printable);
  const long = texts.filter((text) => textWidth(text) > room).map((text) => [...text]);
  const start = long.length > 1 ? sharedStart(long) : 0;
  const end = long.length > 1 ? sharedStart(long.map((characters) => characters.slice(start).reverse())) : 0;

  function shortened(text) {
    const fits = (characters) => textWidth(characters.join("")) <= room;
    let kept = [...text];
    if (!fits(kept) && end > KEPT_OF_SHARED) kept = [...kept.slice(0, KEPT_OF_SHARED - end), ELLIPSIS];
    if (!fits(kept) && start > KEPT_OF_SHARED) kept = [ELLIPSIS, ...kept.slice(start - KEPT_OF_SHARED)];
    return withoutMiddle(kept.join(""), room);
  }

  const labels = texts.map(shortened);
  const isRepeated = (label) => labels.indexOf(label) !== labels.lastIndexOf(label);
  return labels.map((label, place) => {
    const number = ` #${place + 1}`;
    return isRepeated(label) ? withoutMiddle(label, room - textWidth(number)) + number : label;
  });
}
