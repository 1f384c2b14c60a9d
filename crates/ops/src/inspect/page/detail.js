// One step in full: its diff, its request and its answer.

const TABS = ["Diff", "Request", "Answer"];
/** A longer text stays folded, unless the search matches it. */
const UNFOLDED_CHARS = 1500;
const SHOWN_AT_ONCE = 100;
/** With more changed files than this, each starts as one line. */
const OPEN_DIFFS = 3;
const STOPS = {
  output_limit: "The reply reached the output limit.",
  window_full: "The reply filled the window.",
  interrupted: "The user interrupted.",
};
const DECISIONS = { allow: ["good", "allowed"], review: ["warn", "reviewed"], ask: ["warn", "asked"], deny: ["bad", "denied"] };

const notice = (tone, text) => html("p", `notice ${tone}`, text);

/** Its body is made when it first opens. */
function fold(summary, isOpen, body) {
  const details = html("details", "", html("summary", "", summary));
  const show = () => details.open && details.children.length === 1 && details.append(body());
  Object.assign(details, { open: isOpen, ontoggle: show });
  show();
  return details;
}

function textFold(head, text, pattern, mayOpen = true) {
  const isOpen = pattern?.test(text) || (mayOpen && text.length <= UNFOLDED_CHARS);
  return fold(head, Boolean(isOpen), () => html("pre", "", marked(text, pattern)));
}

function partFold(part, pattern, { sign, mayOpen, note } = {}) {
  const head = [
    sign && html("b", sign === "+" ? "good" : "bad", sign),
    html("span", `by ${part.category}`, part.by),
    html("span", "clip", marked(excerpt(part.name), pattern), " ", html("span", "dim", note ?? (part.name ? "" : excerpt(part.text)))),
    html("span", "dim", `~${tokens(part.tokens)}`),
  ];
  return textFold(head, part.text, pattern, Boolean(mayOpen));
}

/** The first of `items`, and a button for more. */
function paged(items, draw, from = 0) {
  const [shown, to] = [items.slice(from, from + SHOWN_AT_ONCE).map(draw), from + SHOWN_AT_ONCE];
  const more = button(`Show more of the other ${items.length - to}`, () => {
    const next = paged(items, draw, to).filter(Boolean);
    more.replaceWith(...next);
    next[0].querySelector("summary")?.focus();
  });
  return [...shown, to < items.length && more];
}

function diffView({ agent, added, removed, number }, pattern) {
  const why = (part) => part.stays.find((stay) => stay.left?.before_request === number)?.cause;
  const changes = [...added.map((it) => ["+", agent.parts[it]]), ...removed.map((it) => ["−", agent.parts[it]])];
  const mayOpen = (part) => added.length <= 6 || part.by === "user";
  const draw = ([sign, part]) => partFold(part, pattern, sign === "+" ? { sign, mayOpen: mayOpen(part) } : { sign, note: why(part) });
  return changes.length ? paged(changes, draw) : html("p", "dim", "It holds the same as the request before it.");
}

function requestView(request, pattern) {
  const { agent, number } = request;
  const [held, added] = [partsOf(request), new Set(request.added)];
  const command = `nibiru inspect ${data.session}${agent.id ? ` --subagent ${agent.id}` : ""} --request ${number}`;
  const about = `${count(held.length, "part")} in ${count(request.bytes, "byte")}, encoded by ${request.encoder}. For the exact body: `;
  const draw = (index) => partFold(agent.parts[index], pattern, { sign: added.has(index) && "+" });
  return [html("p", "dim", about, html("code", "", command)), paged(held, draw)];
}

function hookFact(hook, pattern) {
  const outcome = html("span", hook.outcome === "ok" ? "" : "warn", hook.outcome);
  const rest = html("span", "dim", " · ", marked(joined(duration(hook.duration_ms), hook.origin), pattern));
  return [hook.event, " ", html("code", "", marked(hook.handler, pattern)), ": ", outcome, rest];
}

function changeFold(change, pattern, mayOpen) {
  const tone = (line) => ({ "+": "good", "-": "bad", "@": "dim" })[line[0]];
  const size = html("span", "", html("span", "good", `+${change.added} `), html("span", "bad", `−${change.removed}`));
  const head = [html("span", "", change.kind), html("code", "clip", marked(change.path, pattern)), size];
  const lines = () => change.diff.split("\n").map((line) => html("div", tone(line), marked(line, pattern)));
  return fold(head, Boolean(pattern?.test(change.diff)) || (mayOpen && change.diff.length <= UNFOLDED_CHARS), () => html("pre", "", lines()));
}

function callCard(call, agent, pattern, choose, mayOpen) {
  const isMany = call.changes.length > OPEN_DIFFS;
  const fact = (tone, name, ...text) => [html("dt", tone, name), html("dd", "", text)];
  const hooks = (isAfter) => call.hooks.filter((it) => it.event.startsWith("Post") === isAfter).map((it) => fact("", "hook", hookFact(it, pattern)));
  const verdict = ({ input, parts, settled, allowed }) => [
    input && fact("", "judged as", html("code", "", input)),
    parts.map((part) => fact(...DECISIONS[part.decision], html("code", "", part.subject), " ", html("span", "dim", marked(part.reason, pattern)))),
    settled && fact(allowed ? "good" : "bad", "settled", marked(settled, pattern)),
  ].flat();
  const subagent = data.agents.find((it) => it.id && it.id === call.subagent?.id)?.requests[0];
  const text = (name, index, isOpen) => {
    const part = agent.parts[index];
    return part && textFold([html("span", "clip", name), html("span", "dim", `~${tokens(part.tokens)}`)], part.text, pattern, isOpen);
  };
  const outcome = { ok: "", failed: "failed", refused: "not run", unfinished: "no result" }[call.outcome];
  return html("article", "call",
    html("h3", "", html("span", "", call.tool), html("code", "clip", marked(excerpt(call.subject), pattern)),
      html("span", outcome ? "bad" : "dim", joined(outcome, call.outcome !== "refused" && duration(call.duration_ms)))),
    html("dl", "", hooks(false), call.verdicts.map(verdict), hooks(true),
      call.saved && fact("", "all output", html("code", "", call.saved)),
      subagent && fact("", "subagent", button(`Go to ${subagent.agent.name}`, () => choose(subagent)))),
    text("input", call.input, false),
    text("output", call.output, !call.changes.length),
    isMany && html("p", "dim overview", `${count(call.changes.length, "file")}, +${sum(call.changes, (it) => it.added)} −${sum(call.changes, (it) => it.removed)}`),
    paged(call.changes, (change) => changeFold(change, pattern, !isMany && mayOpen)));
}

function answerView({ agent, stop, error, reasoning, answer, calls }, pattern, choose) {
  const trouble = stop ? STOPS[stop] ?? (stop.refused && `The model refused: ${stop.refused.explanation}`) : error ?? "The log holds no reply.";
  const said = [reasoning, answer].filter((index) => index !== null).map((index) => partFold(agent.parts[index], pattern, { mayOpen: true }));
  return [trouble && notice("bad", trouble), said, calls.map((call) => callCard(call, agent, pattern, choose, sum(calls, (it) => it.changes.length) <= OPEN_DIFFS))];
}

function otherView(step, pattern) {
  if (step.type === "hook") return html("p", "", hookFact(step, pattern));
  if (step.type === "event") return notice("warn", marked(step.text, pattern));
  const text = (name, text) => text && textFold(html("span", "clip", name), text, pattern);
  return [step.error && notice("bad", step.error), text("system prompt", step.system), text("prompt", step.prompt), text("answer", step.answer)];
}

function drawDetail({ step, tab, pattern }, choose, chooseTab) {
  const { usage, agent, type } = step;
  const title = { request: `Request ${step.number}`, side: `Side call: ${step.purpose}`, hook: "Hook", event: "Change" }[type];
  fill(byId("step"), [agent === data.agents[0] ? title : `${agent.name}: ${title}`]);
  const spent = usage && joined(
    `${tokens(promptSize(usage))} in (cache: ${tokens(usage.cache_read)} read, ${tokens(usage.cache_write)} written)`,
    `${tokens(usage.output)} out`, dollars(step.cost_usd), duration(step.duration_ms));
  fill(byId("facts"), [joined(clock(step.start), step.model, step.effort && `${step.effort} effort`, spent)]);

  const hadFocus = byId("tabs").contains(document.activeElement);
  const state = (index) => ({ role: "tab", "aria-selected": index === tab, "aria-controls": "panel", tabindex: index === tab ? 0 : -1 });
  fill(byId("tabs"), type === "request" ? TABS.map((name, index) => set(button(name, () => chooseTab(index)), state(index))) : []);
  if (hadFocus) byId("tabs").children[tab]?.focus();

  const panel = fill(byId("panel"), type !== "request" ? [otherView(step, pattern)] : [
    step.rewound && notice("dim", "The conversation has since gone back to before this request."),
    step.cache_miss && notice(isMiss(step) ? "warn" : "dim", `Cache miss: ${step.cache_miss.cause}`),
    [diffView, requestView, answerView][tab](step, pattern, choose),
  ]);
  panel.scrollTop = 0;
}

/** Gives how many matches the panel has. A negative `index` counts from the end. */
function showMatch(index) {
  const [panel, marks] = [byId("panel"), [...byId("panel").querySelectorAll("mark")]];
  const match = marks.at(index);
  for (const mark of marks) mark.className = mark === match ? "current" : "";
  if (match) panel.scrollTop += match.getBoundingClientRect().top - panel.getBoundingClientRect().top - panel.clientHeight / 2;
  return marks.length;
}
