// A loop's graph: its statements in source order, with each edge in a lane beside them.

const ROW = 30;
const LANE = 9;
const PARTIAL = "Only a part is drawn; irgraph graph --kind peg has all.";
const EDGE_WORDS = {
  blocking: "may be carried between iterations",
  cleared: "ruled out by the proof or its run-time check",
  "not-seen": "possible, but the profile never saw it",
  removable: "carried, but each thread can have its own",
  flow: "flows within an iteration",
  call: "calls",
};

// Short edges take the inner lanes, so that few cross.
function assignLanes(edges) {
  const lanes = [];
  for (const edge of edges.toSorted((a, b) => a.high - a.low - (b.high - b.low))) {
    const isFree = (lane) => lane.every((other) => other.high < edge.low || edge.high < other.low);
    edge.lane = [...lanes, []].findIndex(isFree);
    (lanes[edge.lane] ??= []).push(edge);
  }
  return lanes.length;
}

function styleOf(loop, style) {
  const isClear = loop.verdict === "proved" || loop.verdict === "guarded";
  return isClear && style === "blocking" ? "cleared" : style;
}

function graphWords(loop, [rows, edges, isPartial]) {
  return [
    rows.map(([, , , , name]) => name && `${name}()`),
    edges.map(([, , style, label]) => [label, EDGE_WORDS[styleOf(loop, style)]]),
    isPartial ? PARTIAL : "",
  ];
}

function drawGraph(loop, [rows, edgeList, isPartial]) {
  const edges = edgeList.map(([source, target, style, label]) => ({
    source,
    target,
    label,
    style: styleOf(loop, style),
    low: Math.min(source, target),
    high: Math.max(source, target),
  }));
  const isCarried = (edge) => edge.style !== "flow" && edge.style !== "call";
  const lines = fileData(loop.file).lines;
  const nodes = rows.map(([kind, depth, first, last, name]) => {
    const text = name ? `${name}()` : (lines[first - 1] ?? "").trim() + (last > first ? " …" : "");
    const node = html(
      "div",
      { class: `node ${kind}`, title: text },
      span("number", `${first || ""}`),
      text,
    );
    node.style.marginLeft = `${10 * Math.min(depth, 8)}px`;
    return node;
  });
  return [
    html(
      "div",
      { class: "graph" },
      drawSide(
        edges.filter((edge) => !isCarried(edge)),
        rows.length,
        -1,
      ),
      html("div", { class: "nodes" }, nodes),
      drawSide(edges.filter(isCarried), rows.length, 1),
    ),
    legend(edges),
    isPartial && html("p", { class: "hint" }, PARTIAL),
  ];
}

// `side` is -1 for the left of the nodes and 1 for their right.
function drawSide(edges, rowCount, side) {
  const lanes = assignLanes(edges);
  const step = Math.min(LANE, 70 / lanes);
  const width = lanes && 10 + lanes * step;
  const near = side > 0 ? 1 : width - 1;
  const drawn = edges.toReversed().map((edge) => {
    const far = near + side * (13 + edge.lane * step);
    const apart = Math.min(4 + 3 * edge.lane, 10);
    const [from, to] = [(edge.source + 0.5) * ROW + apart, (edge.target + 0.5) * ROW - apart];
    return svg(
      "g",
      { class: `edge ${edge.style}` },
      svg("title", {}, edge.label ? `${edge.label}: ${EDGE_WORDS[edge.style]}` : "calls"),
      elbows([
        [near, from],
        [far, from],
        [far, to],
        [near + 2 * side, to],
      ]),
      arrowhead(near, to, -side, 0),
    );
  });
  return svg("svg", { width, height: rowCount * ROW, "aria-hidden": true }, drawn);
}

function legend(edges) {
  const items = [...Map.groupBy(edges, (edge) => edge.style)].map(([style, alike]) => {
    const names = [...new Set(alike.flatMap((edge) => edge.label.split(", ")))].join(", ");
    const line = svg("g", { class: `edge ${style}` }, svg("path", { d: "M0,6 H20" }));
    const words = span("", names && html("code", {}, names), names && ": ", EDGE_WORDS[style]);
    return html("li", {}, svg("svg", { width: 20, height: 12, "aria-hidden": true }, line), words);
  });
  return html("ul", { class: "legend" }, items);
}
