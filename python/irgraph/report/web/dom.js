// The page's data, and the only ways in which it becomes elements: always as text, never as markup.

const byId = (id) => document.getElementById(id);
const readJson = (id) => JSON.parse(byId(id).textContent);

const index = readJson("index");
index.loops.forEach((loop, number) => (loop.number = number));
const parsedFiles = new Map();

function fileData(number) {
  if (!parsedFiles.has(number)) parsedFiles.set(number, readJson(`file-${number}`));
  return parsedFiles.get(number);
}

const particulars = (loop) => fileData(loop.file).loops[loop.number];
const byPlace = (a, b) =>
  a.file - b.file || a.line - b.line || a.column - b.column || a.ordinal - b.ordinal;
const loopsOfFile = (file) =>
  Object.keys(fileData(file).loops)
    .map((number) => index.loops[number])
    .sort(byPlace);
const placeOf = (loop) => `${index.files[loop.file]}:${loop.line}`;
// Everything that points at places in the source: a loop's obstacles, and what a profile saw.
const groupsOf = (loop) =>
  loop ? [...particulars(loop).obstacles, ...particulars(loop).seen] : [];

const STATES = {
  parallel: "threaded",
  target: "offloaded",
  nested: "nested",
  outer: "around threads",
  restructured: "restructured",
  blocked: "blocked",
  serial: "serial",
};
const AMOUNT_WORDS = {
  time: "of the measured time",
  instructions: "of the profile's counted instructions",
  estimate: "operations, estimated",
}[index.basis];

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child));
  return node;
}

const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const span = (className, ...children) => html("span", { class: className }, ...children);

// For text that may be cut short: the tooltip has it all.
const titled = (className, text, title = text) => html("span", { class: className, title }, text);

// A message as a sentence, with its flags and its pragma set as code.
function prose(message) {
  const [, text, pragma] = message.match(/^(.*?)(?: (omp .*))?$/s);
  const capitalised = text.replace(/^(?!pcc)[a-z]/, (first) => first.toUpperCase());
  const pieces = capitalised.split(/(?<= |^)(-f[\w=-]+)/);
  return [
    ...pieces.map((piece, n) => (n % 2 ? html("code", { class: "flag" }, piece) : piece)),
    pragma ? html("code", { class: "pragma" }, pragma) : "",
  ];
}

function button(attributes, onClick, ...children) {
  const node = html("button", attributes, ...children);
  node.addEventListener("click", onClick);
  return node;
}

function meter(fraction) {
  const bar = span("");
  bar.style.width = `${100 * Math.min(Math.max(fraction, 0), 1)}%`;
  return span("meter", bar);
}

// An arrowhead with its tip at (x, y), pointing along the unit vector (dx, dy).
function arrowhead(x, y, dx, dy) {
  const [backX, backY] = [x - 6 * dx, y - 6 * dy];
  const corners = `${backX + 3.5 * dy},${backY + 3.5 * dx} ${backX - 3.5 * dy},${backY - 3.5 * dx}`;
  return svg("polygon", { points: `${x},${y} ${corners}` });
}

// A path through points that differ in one coordinate each, with rounded corners.
function elbows(points) {
  const towards = ([x, y], [toX, toY]) => {
    const step = (by) => Math.sign(by) * Math.min(5, Math.abs(by) / 2);
    return `${x + step(toX - x)},${y + step(toY - y)}`;
  };
  const corners = points
    .slice(1, -1)
    .map((at, n) => `L${towards(at, points[n])} Q${at} ${towards(at, points[n + 2])}`);
  return svg("path", { d: `M${points[0]} ${corners.join(" ")} L${points.at(-1)}` });
}
