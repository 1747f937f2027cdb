// Finds loops by the words that the page shows for them, and highlights those words.

const searchWords = () => byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
const folded = (words) => words.flat(Infinity).join(" ").toLowerCase();

// Gives each loop of a file the range of `lines` that finds it. The outermost loops also share out
// the lines between them, at the brace that ends a function, so that every line finds some loop.
function assignLines(file) {
  const { lines } = fileData(file);
  let outer = null;
  for (const loop of loopsOfFile(file)) {
    loop.lines = [loop.line, loop.last];
    if (outer && loop.line <= outer.last) continue;
    const brace = lines.slice(outer?.last, loop.line - 1).findIndex((line) => line.startsWith("}"));
    if (outer) outer.lines[1] += brace + 1;
    loop.lines[0] = (outer?.lines[1] ?? 0) + 1;
    outer = loop;
  }
  outer.lines[1] = Infinity;
}

function linesOf(loop) {
  if (!loop.lines) assignLines(loop.file);
  return fileData(loop.file).lines.slice(Math.max(loop.lines[0] - 1, 0), loop.lines[1]);
}

// A loop's row, its details and its source. Each is gathered when a search first needs it.
const SEARCHED = [
  (loop) => [placeOf(loop), loop.function, STATES[loop.state], loop.label, loop.amount],
  detailWords,
  linesOf,
];
const SOURCE_DEPTH = SEARCHED.length - 1;

// How far into SEARCHED one must look to find all the words, or Infinity.
function depthOfMatch(loop, words) {
  loop.texts ??= [];
  const depthOf = (word) =>
    SEARCHED.findIndex((text, n) => (loop.texts[n] ??= folded(text(loop))).includes(word));
  const depths = words.map(depthOf);
  return depths.includes(-1) ? Infinity : Math.max(0, ...depths);
}

// The line that shows why a loop matches, if only its source does.
function matchingLine(loop) {
  const word = searchWords().find((each) => depthOfMatch(loop, [each]) === SOURCE_DEPTH);
  if (!word) return loop.line;
  return linesOf(loop).findIndex((line) => line.toLowerCase().includes(word)) + loop.lines[0];
}

function highlightMatches() {
  const [words, ranges] = [searchWords(), []];
  for (const pane of words.length ? ["details", "source"] : []) {
    const walker = document.createTreeWalker(byId(pane), NodeFilter.SHOW_TEXT);
    for (let node; (node = walker.nextNode()); ) {
      const text = node.data.toLowerCase();
      for (const word of words)
        for (let at = text.indexOf(word); at >= 0; at = text.indexOf(word, at + word.length)) {
          const ends = { startContainer: node, endContainer: node };
          ranges.push(new StaticRange({ ...ends, startOffset: at, endOffset: at + word.length }));
        }
    }
  }
  CSS.highlights?.set("found", ranges.reduce((all, range) => all.add(range), new Highlight()));
}
