// The source around a loop, with verdicts in the margin and arrows between accesses.

const CONTEXT = 100; // lines on each side, and more on request
const FARTHEST = 1000; // an access beyond this many lines is reached by its link
const KEYWORDS =
  "auto bool break case char class const constexpr continue default do double else enum extern " +
  "float for goto if inline int long namespace restrict return short signed sizeof static struct " +
  "switch template typedef typename union unsigned using void volatile while";
const TOKEN = new RegExp(
  String.raw`(?<comment>//.*|/\*[^]*?(?:\*/|$(?![^])))` +
    String.raw`|(?<literal>"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\b\d[\w.']*)` +
    String.raw`|(?<keyword>^[ \t]*#[ \t]*\w+|\b(?:${KEYWORDS.replaceAll(" ", "|")})\b)`,
  "gm",
);

// For each line, the ranges to colour. A comment may begin far above the lines that are shown.
function colourRanges(lines) {
  const ranges = lines.map(() => []);
  let [line, lineStart] = [0, 0];
  for (const match of lines.join("\n").matchAll(TOKEN)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    const end = match.index + match[0].length;
    for (;;) {
      const lineEnd = lineStart + lines[line].length;
      if (match.index < lineEnd)
        ranges[line].push({
          from: Math.max(match.index - lineStart, 0),
          to: end - lineStart,
          kind,
        });
      if (end <= lineEnd) break;
      [line, lineStart] = [line + 1, lineEnd + 1];
    }
  }
  return ranges;
}

function coloured(text, ranges, from, to) {
  const pieces = [];
  for (const range of ranges.filter((each) => each.to > from && each.from < to)) {
    const [start, end] = [Math.max(range.from, from), Math.min(range.to, to)];
    pieces.push(text.slice(from, start), span(range.kind, text.slice(start, end)));
    from = end;
  }
  return [...pieces, text.slice(from, to)];
}

// A message that quotes nothing speaks of what the one before it does.
function quotedAccesses({ accesses }) {
  let quote = "";
  for (const access of accesses)
    access.quote = quote = access.message.match(/'(.+)'/)?.[1] ?? quote;
  return accesses;
}

// A column may be that of an operator, so mark the nearest copy of what the message quotes.
function extentOf(access, text) {
  const at = access.column - 1;
  const { quote } = access;
  const words = quote.replace(/[^\w ]/g, (sign) => (sign < "\x80" ? `\\${sign}` : sign));
  const pattern = new RegExp(`(?<!\\w)${words.replaceAll(" ", "\\s+")}(?!\\w)`, "g");
  const distance = ([from, to]) => Math.max(from - at, at - to, 0);
  const [nearest] = (quote ? [...text.matchAll(pattern)] : [])
    .map((match) => [match.index, match.index + match[0].length])
    .sort((one, other) => distance(one) - distance(other));
  return nearest ?? [at, at + (text.slice(at).match(/^[\p{L}\p{N}_]+|^./u)?.[0].length ?? 0)];
}

class SourceView {
  #box = byId("source");
  #onSelect;
  #shown = null;

  constructor(onSelect) {
    this.#onSelect = onSelect;
    new ResizeObserver(() => this.#drawArrows()).observe(this.#box);
    byId("to-loop").addEventListener("click", () => this.show(this.#shown.loop));
  }

  clear() {
    this.#shown = null;
    this.#head("", null);
    this.#box.replaceChildren();
  }

  // Shows the loop from its own line, or else another line. There may be no loop.
  show(loop, place = loop) {
    const { file, line } = place;
    const accesses = groupsOf(loop)
      .flatMap(quotedAccesses)
      .filter((access) => access.file === file);
    const near = accesses.map((each) => each.line).filter((at) => Math.abs(at - line) < FARTHEST);
    const isItself = file === loop?.file && line === loop.line;
    const end = isItself ? Math.min(loop.last, line + FARTHEST) : line;
    const [first, last] = [Math.min(line, ...near) - CONTEXT, Math.max(end, ...near) + CONTEXT];
    this.#shown = { loop, file, accesses, first, last, visited: isItself ? null : line };
    this.#head(index.files[file], loop);
    this.#render();
    this.#scrollTo([[line, end, ...near], [line, ...near], [line]]);
    this.#shown.marks.get(place)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  // The way back to the loop's own line stays above the source, however far that is scrolled.
  #head(name, loop) {
    Object.assign(byId("file-name"), { textContent: name, title: name });
    const text = loop && (fileData(loop.file).lines[loop.line - 1] ?? "").trim();
    Object.assign(byId("to-loop"), {
      hidden: !loop,
      textContent: loop ? `Loop at line ${loop.line}` : "",
      title: text ?? "",
    });
  }

  // Brings into view the first of these sets of lines that fits.
  #scrollTo(choices) {
    for (const lines of choices) {
      const tops = lines.flatMap((line) => this.#row(line)?.offsetTop ?? []);
      const spare = this.#box.clientHeight - (Math.max(...tops) - Math.min(...tops));
      if (tops.length && (spare > 80 || lines.length === 1))
        return this.#box.scrollTo(0, Math.min(...tops) - spare / 3);
    }
  }

  #row(line) {
    return this.#box.querySelector(`[data-line="${line}"]`);
  }

  #render() {
    const shown = this.#shown;
    const data = fileData(shown.file);
    data.colours ??= colourRanges(data.lines);
    data.starts ??= Map.groupBy(loopsOfFile(shown.file), (loop) => loop.line);
    shown.first = Math.max(shown.first, 1);
    shown.last = Math.min(shown.last, data.lines.length);
    shown.marks = new Map();
    const sheet = html("div", { class: "sheet" });
    if (shown.first > 1) sheet.append(this.#more("Earlier lines", "first", -1));
    for (let line = shown.first; line <= shown.last; line++) sheet.append(this.#line(data, line));
    if (shown.last < data.lines.length) sheet.append(this.#more("Later lines", "last", 1));
    if (!data.lines.length)
      sheet.append(html("p", { class: "empty" }, "The file could not be read."));
    sheet.append(svg("svg", { class: "arrows", "aria-hidden": true }));
    this.#box.replaceChildren(sheet);
    this.#drawArrows();
  }

  #more(words, end, direction) {
    const widen = () => {
      const anchor = this.#shown[end];
      const offset = this.#row(anchor).offsetTop - this.#box.scrollTop;
      this.#shown[end] += direction * FARTHEST;
      this.#render();
      this.#box.scrollTop = this.#row(anchor).offsetTop - offset;
      this.#box.focus({ preventScroll: true });
    };
    return button({ class: "link more" }, widen, words);
  }

  #line(data, line) {
    const { loop, file, accesses, visited } = this.#shown;
    const starting = data.starts.get(line) ?? [];
    const here = accesses.filter((access) => access.line === line);
    const row = html(
      "div",
      { class: "line", "data-line": line },
      span(
        "margin",
        starting.map((each) => this.#verdict(each)),
      ),
      span("number", `${line}`),
      html("code", {}, this.#marked(data.lines[line - 1], data.colours[line - 1], here)),
    );
    if (file === loop?.file && loop.line <= line && line <= loop.last)
      row.classList.add("inside", loop.state);
    if (here.length) row.classList.add("accessed");
    if (line === visited) row.classList.add("visited");
    return row;
  }

  #verdict(loop) {
    const title = `${STATES[loop.state]}: ${loop.summary}`;
    // The list reaches every loop by keyboard, so these stay out of the tab order.
    const attributes = { class: `chip ${loop.state}`, title, tabindex: -1 };
    return button(attributes, () => this.#onSelect(loop), loop.verdict);
  }

  // Accesses that overlap share the mark of the first.
  #marked(text, colours, accesses) {
    const extents = accesses.map((access) => [...extentOf(access, text), access]);
    const pieces = [];
    let [done, mark] = [0, null];
    for (const [from, to, access] of extents.sort((one, other) => one[0] - other[0])) {
      if (!mark || from >= done) {
        mark = html("mark", { title: access.message }, coloured(text, colours, from, to));
        pieces.push(...coloured(text, colours, done, from), mark);
        done = to;
      }
      this.#shown.marks.set(access, mark);
    }
    return [...pieces, ...coloured(text, colours, done, text.length)];
  }

  #drawArrows() {
    const canvas = this.#box.querySelector(".arrows");
    if (!canvas) return;
    const { loop, marks } = this.#shown;
    const origin = canvas.getBoundingClientRect();
    const gutter = this.#box.querySelector("code")?.getBoundingClientRect().left - origin.left;
    const arrows = new Map();
    for (const { arrow, accesses } of groupsOf(loop)) {
      const ends = accesses.map((access) => marks.get(access)?.getBoundingClientRect());
      if (!arrow || ends.length !== 2 || !ends.every(Boolean)) continue;
      const [from, to] = ends.map((end) => ({
        x: end.left + end.width / 2 - origin.left,
        y: end.top - origin.top - 1,
      }));
      const key = [from, to]
        .map(({ x, y }) => `${x},${y}`)
        .sort()
        .join();
      const lane = [...arrows.keys(), key].indexOf(key);
      arrows.set(key, arrowBetween(from, to, arrow, lane, gutter));
    }
    canvas.replaceChildren(...arrows.values());
  }
}

// It runs in the space above each of the two lines, and between them down the gutter.
function arrowBetween(from, to, kind, lane, gutter) {
  if (from.x === to.x && from.y === to.y) [from.x, to.x] = [from.x - 7, to.x + 7];
  const [rise, x] = [12 + 2 * lane, gutter - 6 - 4 * lane];
  const detour =
    from.y === to.y
      ? []
      : [
          [x, from.y - rise],
          [x, to.y - rise],
        ];
  const points = [[from.x, from.y - 2], [from.x, from.y - rise], ...detour];
  return svg(
    "g",
    { class: `arrow ${kind}` },
    elbows([...points, [to.x, to.y - rise], [to.x, to.y - 2]]),
    arrowhead(to.x, to.y, 0, 1),
    kind !== "directed" && arrowhead(from.x, from.y, 0, 1),
  );
}
