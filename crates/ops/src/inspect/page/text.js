// Elements and words. Strings become text nodes here, and nowhere is one parsed as markup.

const byId = (id) => document.getElementById(id);

// These would be invisible, or would reorder the text around them.
// oxlint-disable-next-line no-control-regex
const HIDDEN = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\u2066-\u2069]/g;
const visible = (text) => text.replace(HIDDEN, (c) => `\\u{${c.charCodeAt(0).toString(16)}}`);

function fill(element, children) {
  element.replaceChildren();
  for (const child of children.flat(3)) {
    if (child) element.append(typeof child === "string" ? visible(child) : child);
  }
  return element;
}

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  return fill(element, children);
}

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function svg(tag, attributes, ...children) {
  return fill(set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes), children);
}

function button(label, onclick) {
  return Object.assign(html("button", "", label), { type: "button", onclick });
}

const MAX_MARKS = 500;

/** `text` in pieces, with the matches of `pattern` marked. */
function marked(text, pattern) {
  const pieces = [];
  let from = 0;
  for (const match of pattern ? text.matchAll(new RegExp(pattern, "gi")) : []) {
    if (pieces.length === 2 * MAX_MARKS) break;
    pieces.push(text.slice(from, match.index), html("mark", "", match[0]));
    from = match.index + match[0].length;
  }
  return [...pieces, text.slice(from)];
}

const excerpt = (text) => text.slice(0, 400).replaceAll("<system-reminder>", "").replace(/\s+/g, " ").trim().slice(0, 200);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const dollars = (usd) => `$${usd.toFixed(usd > 0 && usd < 1 ? 4 : 2)}`;
const percent = (part, whole) => `${whole ? Math.floor((100 * part) / whole) : 0}%`;
const joined = (...facts) => facts.filter(Boolean).join(" · ");
const clock = (time) => new Date(time).toTimeString().slice(0, 8);

function tokens(number) {
  if (number < 1000) return `${Math.round(number)}`;
  if (number < 999500) return `${+(number / 1e3).toFixed(number < 9950 ? 1 : 0)}k`;
  return `${+(number / 1e6).toFixed(1)}M`;
}

function duration(ms) {
  const seconds = Math.floor(ms / 1000);
  if (seconds < 60) return seconds ? `${(ms / 1000).toFixed(1)}s` : `${ms}ms`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes}m ${seconds % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}
