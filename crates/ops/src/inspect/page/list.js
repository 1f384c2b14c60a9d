// The list of steps. Only the rows in sight exist.

const [ROW_HEIGHT, ROWS_BEYOND] = [48, 4];

const isTrouble = (call) => call?.outcome === "failed" || call?.outcome === "refused";
/** A row names one call, so "failed" must be about that one. Otherwise a change says more than a look. */
const mostTelling = (calls) => calls.find(isTrouble) ?? calls.find((call) => call.changes.length) ?? calls.find((call) => call.tool === "Bash") ?? calls[0];

function headline(step) {
  if (step.type === "side") return ["~", html("b", "", step.purpose)];
  if (step.type === "hook") return ["~", [html("b", "", step.event), ` ${excerpt(step.handler)}`]];
  if (step.type === "event") return ["✱", html("span", "warn", excerpt(step.text))];
  const { parts } = step.agent;
  const prompt = parts[step.added.findLast((index) => parts[index].by === "user" && !parts[index].name)];
  const [call, others] = [mostTelling(step.calls), step.calls.length - 1];
  const text = prompt && !isTrouble(call) ? html("b", "", `“${excerpt(prompt.text)}”`)
    : call ? [html("b", "", call.tool), others > 0 && ` +${others}`, ` ${excerpt(call.subject)}`]
    : excerpt(parts[step.answer]?.text ?? step.error ?? "") || html("span", "dim", step.stop === "interrupted" ? "Interrupted before it answered" : "No answer");
  return [`${step.number}`, text];
}

function row(step, index, { shown, step: chosen }, choose) {
  const [sign, text] = headline(step);
  const isInner = step.agent !== data.agents[0];
  const flag = (tone, word) => html("span", tone, ` · ${word}`);
  const has = (outcome) => mostTelling(step.calls ?? [])?.outcome === outcome;
  const facts = joined(isInner && step.agent.name, step.usage ? tokens(promptSize(step.usage)) : clock(step.start), step.usage && dollars(step.cost_usd));
  const element = html("div", `row${isInner ? " inner" : ""}${step.rewound ? " rewound" : ""}`,
    html("span", "", sign),
    html("span", "clip", text),
    html("span", "clip dim", facts, isMiss(step) && flag("warn", "cache miss"), has("refused") && flag("bad", "refused"),
      (has("failed") || step.error) && flag("bad", "failed"), step.stop === "interrupted" && flag("warn", "interrupted")));
  element.style.top = `${index * ROW_HEIGHT}px`;
  element.onclick = () => {
    choose(step);
    bringDetailInSight();
  };
  return set(element, { id: `row-${index}`, role: "option", "aria-selected": step === chosen, "aria-posinset": index + 1, "aria-setsize": shown.length });
}

function drawRows(view, choose) {
  const list = byId("list");
  const first = Math.max(Math.floor(list.scrollTop / ROW_HEIGHT) - ROWS_BEYOND, 0);
  const inSight = view.shown.slice(first, first + Math.ceil(list.clientHeight / ROW_HEIGHT) + 2 * ROWS_BEYOND);
  fill(byId("rows"), inSight.map((step, index) => row(step, first + index, view, choose)));
  set(list, { "aria-activedescendant": list.querySelector('[aria-selected="true"]')?.id ?? "" });
}

function drawList(view, choose) {
  const [list, top] = [byId("list"), view.shown.indexOf(view.step) * ROW_HEIGHT];
  byId("rows").style.height = `${view.shown.length * ROW_HEIGHT}px`;
  list.scrollTop = Math.min(Math.max(list.scrollTop, top + 2 * ROW_HEIGHT - list.clientHeight), top - ROW_HEIGHT);
  drawRows(view, choose);
}

/** In a narrow window the step stands below the list. */
function bringDetailInSight() {
  const detail = byId("detail");
  if (detail.getBoundingClientRect().top > byId("list").getBoundingClientRect().bottom) detail.scrollIntoView();
}
