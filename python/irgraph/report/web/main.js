// Selection, history, filters and keys.

const list = new LoopList(choose);
const source = new SourceView(choose);
const toggles = [...document.querySelectorAll("[aria-pressed]")];
const fields = ["search", "verdict", "reason"].map(byId);
let selected = null;
let lastGesture = null;

const pressed = (name) =>
  document.querySelector(`[data-${name}][aria-pressed=true]`)?.dataset[name] ?? "";

function showLoop(loop) {
  selected = loop;
  list.mark(loop);
  if (!loop) {
    source.clear();
    const words = index.loops.length ? "No loop matches." : "There are no loops.";
    return fillDetails(html("p", { class: "empty" }, words));
  }
  source.show(loop, { file: loop.file, line: matchingLine(loop) });
  showDetails(loop, (place) => {
    source.show(loop, place);
    highlightMatches();
    byId("viewer").scrollIntoView({ block: "nearest" });
  });
  highlightMatches();
}

// Each selection is a step for Back, but those of one `gesture`, such as typing, are one step.
function select(loop, gesture = null) {
  showLoop(loop);
  if (!loop || anchorOf(loop) === location.hash) return;
  if (gesture && gesture === lastGesture) history.replaceState(null, "", anchorOf(loop));
  else history.pushState(null, "", anchorOf(loop));
  lastGesture = gesture;
}

// On a small screen the panes may lie below the cards, or below the list.
function reveal() {
  const panes = document.querySelector("main");
  (panes.offsetHeight > innerHeight ? byId("details") : panes).scrollIntoView({ block: "nearest" });
}

function choose(loop) {
  if (!list.loops.includes(loop)) clearFilters();
  select(loop);
  reveal();
}

function fillList() {
  const [search, verdict, reason] = fields.map((field) => field.value);
  const [state, blocker] = [pressed("state"), pressed("blocker")];
  const words = searchWords();
  const loops = (index.cards[blocker]?.map((number) => index.loops[number]) ?? index.loops).filter(
    (loop) =>
      (!verdict || loop.verdict === verdict) &&
      (!reason || loop.codes.includes(reason)) &&
      (!state || loop.state === state) &&
      (loop.depth = depthOfMatch(loop, words)) < Infinity,
  );
  loops.sort(byId("order").value === "place" ? byPlace : (a, b) => a.depth - b.depth);
  const [some, all] = [loops.length, index.loops.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = `${some} of ${all}`;
  byId("clear").hidden = !(search || verdict || reason || state || blocker);
  list.fill(loops);
}

// The selection stays if it is still listed.
function applyFilters() {
  fillList();
  select(list.loops.includes(selected) ? selected : list.loops[0]);
}

function press(toggle) {
  for (const each of toggles) each.setAttribute("aria-pressed", each === toggle);
}

function clearFilters() {
  for (const field of fields) field.value = "";
  press(null);
  fillList();
}

// After a search that found nothing, the URL still names the loop that was selected last.
function showAll() {
  clearFilters();
  followLink();
  byId("loops").focus();
}

function followLink() {
  lastGesture = null;
  const opening = { loop: index.loops[index.opening] };
  const { loop, complaint, place, meant } = location.hash ? resolveLink(location.hash) : opening;
  if (!list.loops.includes(loop)) clearFilters();
  showLoop(loop);
  if (loop) history.replaceState(null, "", anchorOf(loop));
  if (!complaint) return;
  if (place) source.show(null, place);
  const offer = (each) =>
    button({ class: "link" }, () => choose(each), `${placeOf(each)} in ${each.function}`);
  fillDetails(
    html("p", { class: "notice", role: "alert" }, complaint),
    part("Loops that the link may mean", meant.map(offer)),
  );
}

// The steps of a key that is held down are one gesture.
function move(steps, isHeld) {
  const position = list.loops.indexOf(selected) + steps;
  if (!isHeld) lastGesture = null;
  select(list.loops[Math.min(Math.max(position, 0), list.loops.length - 1)], "key");
}

const STEPS = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

function actionFor({ key, target, repeat }) {
  if (key === "Escape") return showAll;
  if (target.id === "search") {
    if (key === "Enter") return () => byId("loops").focus();
    return (key === "ArrowDown" || key === "ArrowUp") && (() => move(STEPS[key], repeat));
  }
  if (target.tagName === "SELECT") return null;
  if (key === "/") return () => (byId("search").focus(), byId("search").select());
  if (key === "j" || key === "k") return () => (move(key === "j" ? 1 : -1, repeat), reveal());
  if (target.id !== "loops") return null;
  if (key === "Enter") return () => byId("source").focus();
  return key in STEPS && (() => (move(STEPS[key], repeat), reveal()));
}

document.addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

byId("search").addEventListener("input", () => {
  fillList();
  select(searchWords().length ? list.loops[0] : (selected ?? list.loops[0]), "search");
});
byId("search").addEventListener("focus", () => (lastGesture = null));
for (const id of ["verdict", "reason", "order"]) byId(id).addEventListener("input", applyFilters);
byId("clear").addEventListener("click", showAll);
for (const toggle of toggles)
  toggle.addEventListener("click", () => {
    const turnsOn = toggle.getAttribute("aria-pressed") === "false";
    const card = turnsOn && index.cards[toggle.dataset.blocker];
    if (card) clearFilters();
    press(turnsOn && toggle);
    if (!card) return applyFilters();
    fillList();
    choose(index.loops[card[0]]);
  });

const moreBlockers = byId("more-blockers");
const moreWords = moreBlockers?.textContent;
moreBlockers?.addEventListener("click", () => {
  const isOpen = byId("blockers").classList.toggle("open");
  moreBlockers.setAttribute("aria-expanded", isOpen);
  moreBlockers.textContent = isOpen ? "Show fewer" : moreWords;
  if (document.querySelector("[data-blocker][aria-pressed=true]")?.checkVisibility() === false) {
    press(null);
    applyFilters();
  }
});

for (const change of document.querySelectorAll(".change"))
  change.replaceChildren(...prose(change.textContent));
for (const share of document.querySelectorAll("[data-count]"))
  share.style.flexGrow = share.dataset.count;

history.scrollRestoration = "manual";
window.addEventListener("popstate", () => (followLink(), reveal()));
const isLinked = Boolean(location.hash);
clearFilters();
followLink();
if (isLinked) reveal();
byId("loops").focus({ preventScroll: true });
