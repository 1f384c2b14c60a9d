// The timeline and the three charts. Each series is one path, however many steps there are.

const CATEGORIES = {
  system: "System",
  definitions: "Tool list",
  instructions: "Instructions",
  reminders: "Reminders",
  summary: "Summary",
  user: "User",
  model: "Model",
  output: "Tool output",
};
const CACHE = { read: "Read", written: "Written", uncached: "Uncached" };
const [LANE, LABELS, AXIS, CHART_HEIGHT] = [22, 104, 16, 132];
const LONGEST_PAUSE_MS = 10000;

const near = (number) => Math.round(number * 10) / 10;
const label = (x, y, text, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);

function legend(figure, names) {
  fill(figure.querySelector("ul"), Object.entries(names).map(([kind, name]) => html("li", kind, name)));
}

/** What each lane was doing, on a clock that skips most of each pause. */
function activity() {
  const bars = steps.flatMap((step) => {
    const own = { step, kind: { request: "model", side: "side", hook: "reminders" }[step.type], start: step.start, length: step.duration_ms ?? 0 };
    const run = (call) => ({ step, kind: "output", start: Date.parse(call.ended) - call.duration_ms, length: call.duration_ms });
    return [own, ...(step.calls ?? []).filter((call) => call.ended).map(run)];
  });
  bars.sort((a, b) => a.start - b.start);
  const longestPause = Math.min(LONGEST_PAUSE_MS, sum(bars, (bar) => bar.length) / 50 + 1);
  let [skipped, end] = [bars[0]?.start, bars[0]?.start];
  for (const bar of bars) {
    skipped += Math.max(0, bar.start - end - longestPause);
    end = Math.max(end, bar.start + bar.length);
    bar.at = bar.start - skipped;
  }
  return { bars, length: end - skipped || 1 };
}

function drawTimeline(choose) {
  const [figure, { bars, length }] = [byId("timeline"), activity()];
  const plot = figure.querySelector(".plot");
  const height = data.agents.length * LANE + AXIS;
  const picture = svg("svg", { width: "100%", height, role: "img", "aria-label": "What each agent did over time" });
  fill(plot, [picture]);
  const width = plot.clientWidth;
  const x = (at) => near(LABELS + (at / length) * (width - LABELS - 3));
  const lanes = new Map(data.agents.map((agent, lane) => [agent, lane]));
  const [paths, spans] = [{ output: "", reminders: "", side: "", model: "", compaction: "" }, new Map()];
  for (const { step, kind, at, length } of bars) {
    const [from, top] = [x(at), AXIS + lanes.get(step.agent) * LANE];
    const to = Math.max(x(at + length), from + 1);
    if (kind) paths[kind] += `M${from} ${top + (kind === "output" ? 7 : 4)}H${to}v${kind === "output" ? 8 : 14}H${from}z`;
    if (step.kind === "compaction") paths.compaction += `M${from - 1} ${top}h2v${LANE}h-2z`;
    spans.set(step, { from: spans.get(step)?.from ?? from, to: Math.max(to, spans.get(step)?.to ?? 0), top });
  }
  const ticks = [];
  for (const bar of bars) {
    if (x(bar.at) >= (ticks.at(-1)?.x ?? -99) + 130 && x(bar.at) < width - 50) ticks.push({ x: x(bar.at), time: bar.start });
  }
  const cursor = svg("rect", { class: "cursor", height: LANE - 2, rx: 3 });
  fill(picture, [
    data.agents.map((agent, lane) => [
      label(0, AXIS + lane * LANE + 15, agent.name.slice(0, 15), "start"),
      svg("rect", { class: "track lane", x: LABELS, y: AXIS + lane * LANE + 2, width: Math.max(width - LABELS, 0), height: LANE - 4, rx: 3 }),
    ]),
    ticks.map((tick) => [svg("path", { class: "grid", d: `M${tick.x} 2V${height}` }), label(tick.x + 4, 10, clock(tick.time), "start")]),
    Object.entries(paths).map(([kind, d]) => svg("path", { class: `fill ${kind}`, d })),
    cursor,
  ]);
  picture.onclick = (event) => {
    const box = picture.getBoundingClientRect();
    const [left, down] = [event.clientX - box.left, event.clientY - box.top];
    const distance = ({ from, to, top }) => Math.max(from - left, left - to, 0) + 1e4 * Math.floor(Math.abs(top + LANE / 2 - down) / (LANE / 2));
    if (spans.size) choose([...spans].reduce((best, next) => (distance(next[1]) < distance(best[1]) ? next : best))[0]);
  };
  legend(figure, { model: "Model", output: "Tools", side: "Side calls", reminders: "Hooks", compaction: "Compaction" });
  return (step) => {
    const { from, to, top } = spans.get(step);
    set(cursor, { x: from - 2, y: top + 1, width: to - from + 4 });
    plot.scrollTop = Math.min(Math.max(plot.scrollTop, top + LANE - plot.clientHeight), top - AXIS);
  };
}

/** A round number that is at least `most`, and whose half is round too. */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(most || 1));
  return [1, 1.5, 2, 3, 4, 6, 8, 10].find((factor) => factor * power >= most) * power;
}

/** Stacks `series` over an agent's requests. Returns what moves the chart's cursor. */
function drawStack(figure, requests, { series, format, describe, marks, trace, names }, choose) {
  const plot = fill(figure.querySelector(".plot"), []);
  const [width, left, top, bottom] = [plot.clientWidth, figure.id === "cost" ? 54 : 38, 8, CHART_HEIGHT - AXIS];
  const most = ceiling(requests.reduce((most, it) => Math.max(most, sum(Object.values(series), (value) => value(it))), 0));
  // A running total has an axis of its own, on the right.
  const [right, final] = [width - (trace ? 46 : 0), ceiling((trace && requests.length && trace(requests.at(-1))) || 1)];
  const column = (right - left) / (requests.length || 1);
  const gap = column > 8 ? 0.5 : 0;
  const x = (index) => near(left + index * column);
  const y = (value, most) => near(bottom - (value / most) * (bottom - top));
  const floor = requests.map(() => 0);
  const layer = ([kind, value]) => {
    const block = (request, index) => {
      const [from, to] = [y(floor[index], most), y((floor[index] += value(request)), most)];
      return from === to ? "" : `M${x(index) + gap} ${from}V${to}H${x(index + 1) - gap}V${from}z`;
    };
    return svg("path", { class: `fill ${kind}`, d: requests.map(block).join("") });
  };
  const where = (test, shape) => requests.map((request, index) => (test(request) ? shape(index) : "")).join("");
  const cursor = svg("rect", { class: "cursor", y: top - 1, height: bottom - top + 2, width: Math.max(column, 1), rx: 1 });
  const picture = svg("svg", { width, height: CHART_HEIGHT, role: "img", "aria-label": `${figure.id} by request` },
    [0, most / 2, most].map((value) => [
      trace && svg("text", { class: "total axis", x: right + 5, y: y(value, most) + 3 }, format((final * value) / most)),
      svg("path", { class: "grid", d: `M${left} ${y(value, most)}H${right}` }),
      label(left - 5, y(value, most) + 3, format(value), "end"),
    ]),
    Object.entries(series).map(layer),
    trace && svg("path", { class: "trace total", d: `M${left} ${bottom}` + requests.map((it, index) => `L${x(index + 1)} ${y(trace(it), final)}`).join("") }),
    marks === "compaction" && svg("path", { class: "break compaction", d: where((it) => it.isCompacted, (index) => `M${x(index)} 0V${bottom}`) }),
    marks === "miss" && svg("path", { class: "fill miss", d: where(isMiss, (index) => `M${x(index + 0.5) - 3} 0h6l-3 6z`) }),
    label(left, CHART_HEIGHT - 3, "request 1", "start"),
    label(right, CHART_HEIGHT - 3, `${requests.length}`, "end"),
    cursor);
  fill(plot, [picture]);
  legend(figure, names);

  let current;
  const tell = (request) => fill(figure.querySelector("output"), [request && `#${request.number} · ${describe(request)}`]);
  const under = (event) => requests[Math.min(Math.max(Math.floor((event.clientX - picture.getBoundingClientRect().left - left) / column), 0), requests.length - 1)];
  picture.onclick = (event) => under(event) && choose(under(event));
  picture.onpointermove = (event) => tell(under(event) ?? current);
  picture.onpointerleave = () => tell(current);
  return (step) => {
    set(cursor, { x: x(step.place) });
    tell((current = requests[step.place]));
  };
}

function drawCharts({ name, requests }, choose) {
  const used = Object.entries(CATEGORIES).filter(([kind]) => requests.some((request) => request.context[kind]));
  const size = (request) => sum(Object.values(request.context), (value) => value);
  const largest = (request) => Object.entries(request.context).sort((a, b) => b[1] - a[1]).slice(0, 2);
  const charts = {
    context: {
      series: Object.fromEntries(used.map(([kind]) => [kind, (request) => request.context[kind] ?? 0])),
      names: { ...Object.fromEntries(used), compaction: "Compaction" },
      marks: "compaction",
      format: tokens,
      describe: (it) => joined(`${tokens(size(it))} tokens`, ...largest(it).map(([kind, value]) => `${CATEGORIES[kind].toLowerCase()} ${percent(value, size(it))}`)),
    },
    cost: {
      series: { model: (request) => request.cost_usd },
      trace: (request) => request.spent,
      names: { model: "Each request (left)", total: "Running total (right)" },
      format: (usd) => `$${+usd.toPrecision(2)}`,
      describe: (request) => dollars(request.cost_usd),
    },
    cache: {
      series: { read: (it) => it.usage.cache_read, written: (it) => it.usage.cache_write, uncached: (it) => it.usage.input },
      names: { ...CACHE, miss: "Miss" },
      marks: "miss",
      format: tokens,
      describe: ({ usage }) => `${percent(usage.cache_read, promptSize(usage))} read`,
    },
  };
  fill(byId("context").querySelector("h2"), [data.agents.length > 1 ? `Context of ${name}` : "Context"]);
  const cursors = Object.entries(charts).map(([id, chart]) => drawStack(byId(id), requests, chart, choose));
  return (step) => cursors.forEach((move) => move(step));
}
