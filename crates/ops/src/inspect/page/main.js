// What is chosen, and the keys and clicks that change it.

const view = { step: data.agents[0].requests[0] ?? steps[0], tab: 0, shown: steps, pattern: null, match: 0, matches: 0 };
let [moveTimeline, moveCharts, charted] = [];

function draw() {
  const agent = view.step?.agent ?? data.agents[0];
  moveTimeline ??= drawTimeline(choose);
  if (charted !== agent) [moveCharts, charted] = [drawCharts(agent, choose), agent];
  if (!view.step) return fill(byId("panel"), [html("p", "dim", "nibiru has sent no request in this session.")]);
  moveTimeline(view.step);
  moveCharts(view.step);
  drawList(view, choose);
}

/** The tabs that have a match. The request repeats what earlier steps have added, so it is not searched. */
function tabsWithMatch(step) {
  if (!view.pattern || step.type !== "request") return [view.tab];
  const tabs = [0, 2].filter((tab) => holds(tab ? answerTexts(step) : partTexts(step.agent, step.added), view.pattern));
  return tabs.length ? tabs : [view.tab];
}

function choose(step, isBackwards = false) {
  if (!step) return;
  view.step = step;
  const tabs = tabsWithMatch(step);
  draw();
  chooseTab(tabs.at(isBackwards ? -1 : 0), isBackwards);
}

function chooseTab(tab, isBackwards = false) {
  view.tab = (tab + TABS.length) % TABS.length;
  if (!view.step) return;
  drawDetail(view, choose, chooseTab);
  view.matches = showMatch(0);
  goToMatch(isBackwards ? Math.max(view.matches - 1, 0) : 0);
  const place = `${steps.indexOf(view.step)}-${view.tab}`;
  if (window.parent === window) history.replaceState(null, "", `#${place}`);
  else window.parent.postMessage(place, "*");
}

function goToMatch(index) {
  showMatch((view.match = index));
  const where = `${view.shown.indexOf(view.step) + 1} of ${count(view.shown.length, "step")}`;
  fill(byId("found"), [view.pattern && (view.shown.length ? joined(where, view.matches > 1 && `${index + 1}/${view.matches}`) : "No match")]);
}

/** Through this tab, then this step's other one, and then on to the next step. */
function nextMatch(by) {
  if (!view.pattern || !view.shown.length) return;
  if (view.match + by >= 0 && view.match + by < view.matches) return goToMatch(view.match + by);
  const tab = tabsWithMatch(view.step).find((it) => (it - view.tab) * by > 0);
  if (tab !== undefined) return chooseTab(tab, by < 0);
  choose(view.shown.at((view.shown.indexOf(view.step) + by) % view.shown.length), by < 0);
}

/** From a reload, or from a link to a call. */
function takePlace(place) {
  const [, step, tab] = /^(\d+)-([0-2])$/.exec(place) ?? [];
  const ofCall = place && steps.find((it) => it.calls?.some((call) => call.id === place));
  [view.step, view.tab] = ofCall ? [ofCall, 2] : [steps[step] ?? view.step, Number(tab ?? 0)];
}

function move(by) {
  choose(view.shown[Math.min(Math.max(view.shown.indexOf(view.step) + by, 0), view.shown.length - 1)]);
}

function find() {
  Object.assign(view, search(byId("search").value));
  choose(view.pattern ? view.shown[0] ?? view.step : view.step);
}

function nextMiss() {
  const at = view.shown.indexOf(view.step);
  choose(view.shown.slice(at + 1).find(isMiss) ?? view.shown.find(isMiss));
}

function switchTheme() {
  const root = document.documentElement;
  const isDark = root.className ? root.className === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.className = isDark ? "light" : "dark";
}

const KEYS = {
  j: () => move(1),
  k: () => move(-1),
  m: nextMiss,
  n: () => nextMatch(1),
  N: () => nextMatch(-1),
  t: switchTheme,
  1: () => chooseTab(0),
  2: () => chooseTab(1),
  3: () => chooseTab(2),
  "/": () => [byId("search").focus(), byId("search").select()],
  Escape: () => {
    byId("search").value = "";
    byId("list").focus();
    find();
  },
};
/** In the panel these scroll, as usual. */
const ARROWS = {
  ArrowDown: KEYS.j,
  ArrowUp: KEYS.k,
  PageDown: () => move(10),
  PageUp: () => move(-10),
  Home: () => move(-Infinity),
  End: () => move(Infinity),
  ArrowLeft: () => chooseTab(view.tab - 1),
  ArrowRight: () => chooseTab(view.tab + 1),
};
const SEARCH_KEYS = { Escape: KEYS.Escape, ArrowDown: KEYS.j, ArrowUp: KEYS.k, Enter: (event) => nextMatch(event.shiftKey ? -1 : 1) };

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const { key, target } = event;
  const action = target === byId("search") ? SEARCH_KEYS[key] : KEYS[key] ?? (byId("panel").contains(target) ? null : ARROWS[key]);
  if (!action) return;
  event.preventDefault();
  action(event);
};

function drawHeader() {
  const [{ title, started, folder }, { totals }] = [data.agents[0], data];
  const damaged = sum(data.agents, (agent) => agent.damaged_lines.length);
  document.title = visible(`${excerpt(title)} · nibiru inspect`);
  fill(byId("title"), [excerpt(title) || "Session"]);
  fill(byId("subtitle"), [joined(
    "nibiru inspect", data.session.slice(0, 8), started && new Date(started).toLocaleDateString(), folder,
    data.masked === undefined ? "secrets are shown" : `${count(data.masked, "likely secret")} masked`,
    damaged && `${count(damaged, "damaged line")} skipped`)]);
  const figures = {
    requests: totals.requests.toLocaleString("en"),
    "tokens in": tokens(promptSize(totals.usage)),
    "from the cache": percent(totals.usage.cache_read, promptSize(totals.usage)),
    "tokens out": tokens(totals.usage.output),
    cost: dollars(totals.cost_usd),
    "model time": duration(totals.model_ms),
  };
  fill(byId("totals"), Object.entries(figures).map(([name, value]) => html("div", "", html("dt", "", name), html("dd", "", value))));
}

byId("search").oninput = find;
byId("theme").onclick = switchTheme;
byId("later").onclick = KEYS.n;
byId("earlier").onclick = KEYS.N;
byId("list").onscroll = () => drawRows(view, choose);
window.onresize = () => {
  [moveTimeline, charted] = [];
  draw();
};
drawHeader();
takePlace(location.hash.slice(1) || data.place);
if (view.step) choose(view.step);
else draw();
