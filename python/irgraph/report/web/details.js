// The pane that says what became of the selected loop, and why.

const PLANS_SHOWN = 4;
const VERDICT_WORDS = {
  proved: "independent on every input",
  guarded: "independent if a run-time check passes",
  observed: "independent in the profile, not proved",
  dependent: "a dependence was shown",
  unknown: "no dependence was ruled out",
};
const STATE_NOTES = {
  nested: "It runs inside a threaded or offloaded loop",
  outer: "It is no blocker, since loops inside it have threads",
};
const SUFFICES = { true: "That is enough to get threads.", false: "That alone is not enough." };

const sentence = (text, className = "") => html("p", { class: className }, prose(text));

function part(title, children) {
  return children.length > 0 && html("section", {}, html("h3", {}, title), children);
}

const THROUGH = "reached through ";
const placeWords = (loop, { file, name, line }) =>
  file === loop.file ? `line ${line}` : `${name}:${line}`;

function accessList(loop, accesses, onVisit, lead = "") {
  const items = accesses.map((access) => {
    const place = placeWords(loop, access);
    const link =
      access.file === null
        ? span("hint", place)
        : button({ class: "link" }, () => onVisit(access), place);
    const calls = accessList(loop, access.calls, onVisit, THROUGH);
    return html("li", {}, lead, link, " ", access.message, calls);
  });
  return items.length > 0 && html("ul", { class: "accesses" }, items);
}

function obstacleHeading({ code }, number, count) {
  return count > 1 ? `Obstacle ${number + 1} of ${count}: ${code}` : `Why: ${code}`;
}

function obstacleParts(loop, onVisit) {
  const { obstacles } = particulars(loop);
  return obstacles.map((obstacle, number) => {
    const { message, accesses, remedy, suffices } = obstacle;
    const className = loop.state === "blocked" ? `remedy suffices-${suffices}` : "hint";
    const outlook = suffices !== null && html("b", {}, SUFFICES[suffices]);
    return part(obstacleHeading(obstacle, number, obstacles.length), [
      sentence(message),
      accessList(loop, accesses, onVisit),
      remedy && html("p", { class: className }, prose(remedy), outlook),
    ]);
  });
}

// The first plan is the one in use, whatever its score.
function planLists(loop, [used, ...others]) {
  if (!used) return [];
  const plans = [used, ...others.sort((a, b) => b[1] - a[1])];
  const scores = plans.map(([, score]) => score);
  const [low, high] = [Math.min(0, ...scores), Math.max(...scores)];
  const items = plans.map(([plan, score], rank) =>
    html(
      "li",
      {},
      span("plan", html("code", {}, plan), " ", rank === 0 && span("chip", "in use")),
      meter(high > low ? (score - low) / (high - low) : 0),
      span("amount", score.toFixed(2)),
    ),
  );
  const listed = (some) => html("ol", { class: `plans ${loop.state}` }, some);
  const rest = items.splice(PLANS_SHOWN);
  const more = html("details", {}, html("summary", {}, `${rest.length} more`), listed(rest));
  return [listed(items), rest.length > 0 && more];
}

// The sections of plain sentences, by their headings.
function textSections(loop) {
  const { measured, facts, profile, advice } = particulars(loop);
  return { Measured: measured, Outcome: facts, Profile: profile, Advice: advice };
}

// The words of `showDetails`, for the search, which cannot afford to draw every loop.
function detailWords(loop) {
  const { obstacles, seen, plans, graph } = particulars(loop);
  const placed = (access) => [placeWords(loop, access), access.message, access.calls.map(through)];
  const through = (call) => [THROUGH, placed(call)];
  return [
    [loop.verdict, VERDICT_WORDS[loop.verdict]],
    STATE_NOTES[loop.state],
    loop.amount && AMOUNT_WORDS,
    obstacles.map((each, number) => [
      obstacleHeading(each, number, obstacles.length),
      [each.message, each.remedy, SUFFICES[each.suffices]],
    ]),
    [...obstacles, ...seen].map((group) => group.accesses.map(placed)),
    Object.entries(textSections(loop)).filter(([, lines]) => lines.length),
    plans.length ? "Ranked plans, in use" : "",
    plans.length > PLANS_SHOWN ? "more" : "",
    plans.map(([plan, score]) => [plan, score.toFixed(2)]),
    graph ? ["Graph", graphWords(loop, graph)] : [],
  ];
}

function fillDetails(...parts) {
  byId("details").replaceChildren(...parts.flat().filter(Boolean));
  byId("details").scrollTop = 0;
}

function showDetails(loop, onVisit) {
  const { seen, plans, graph } = particulars(loop);
  const sections = textSections(loop);
  const lines = (title) => sections[title].map((text) => sentence(text));
  const seenAccesses = seen.flatMap((group) => group.accesses);
  fillDetails(
    html(
      "header",
      {},
      html("h2", { title: loop.function }, loop.function),
      span(`chip ${loop.state}`, STATES[loop.state]),
      html("p", {}, html("b", {}, loop.verdict), `: ${VERDICT_WORDS[loop.verdict]}`),
      loop.amount && html("p", {}, html("b", {}, loop.amount), ` ${AMOUNT_WORDS}`),
      STATE_NOTES[loop.state] && html("p", {}, STATE_NOTES[loop.state]),
    ),
    obstacleParts(loop, onVisit),
    part("Measured", lines("Measured")),
    part("Outcome", lines("Outcome")),
    part("Profile", [...lines("Profile"), accessList(loop, seenAccesses, onVisit)].filter(Boolean)),
    part("Ranked plans", planLists(loop, plans)),
    part("Graph", graph ? drawGraph(loop, graph) : []),
    part("Advice", lines("Advice")),
  );
}
