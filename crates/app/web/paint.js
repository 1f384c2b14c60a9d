// Puts the app's HTML in place, and keeps what the user has typed, unfolded, focused and scrolled to.

/** @typedef {{ createPolicy(name: string, rules: { createHTML(html: string): string }): { createHTML(html: string): string } }} TrustedTypes */

/** The page's policy allows no other way from text to markup. */
const pages = /** @type {{ trustedTypes?: TrustedTypes }} */ (globalThis).trustedTypes?.createPolicy("pages", { createHTML: (html) => html });
/** The reader counts as being at the end within this distance. */
const NEAR_END_PX = 60;

/** @param {string} id */
export const byId = (id) => document.getElementById(id);

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Typed */

/** @param {Element} element @returns {element is Typed} */
export const isTyped = (element) => element instanceof HTMLInputElement || element instanceof HTMLTextAreaElement;

/**
 * What gives an element of the same id the state that the user has left this one in.
 * @param {Element} old
 * @returns {(fresh: Element) => void}
 */
function stateOf(old) {
  const [{ scrollTop, scrollLeft }, isFocused] = [old, old === document.activeElement];
  const typed = isTyped(old) && old.type !== "file" && old.value !== old.defaultValue ? old.value : undefined;
  const caret = isTyped(old) ? old.selectionStart : null;
  return (fresh) => {
    if (old instanceof HTMLDetailsElement && fresh instanceof HTMLDetailsElement) fresh.open = old.open;
    if (old instanceof HTMLInputElement && fresh instanceof HTMLInputElement) fresh.checked = old.checked;
    if (old instanceof HTMLSelectElement && fresh instanceof HTMLSelectElement) fresh.value = old.value;
    if (typed !== undefined && isTyped(fresh)) fresh.value = typed;
    if (isFocused && fresh instanceof HTMLElement) fresh.focus({ preventScroll: true });
    if (isFocused && caret !== null && isTyped(fresh)) fresh.setSelectionRange(caret, caret);
    if (scrollTop || scrollLeft) Object.assign(fresh, { scrollTop, scrollLeft });
  };
}

/**
 * Gives the elements that it has filled.
 * @param {import("./connection.js").Stroke[]} strokes
 * @param {boolean} isNewPage Nothing of the page before it is kept.
 */
export function paint(strokes, isNewPage) {
  const scroller = byId("scroller");
  const wasAtEnd = !scroller || scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END_PX;
  const replaced = strokes.flatMap(({ id }) => (isNewPage && id !== "side" ? [] : [...(byId(id)?.querySelectorAll("[id]") ?? [])]));
  const states = replaced.map((old) => ({ id: old.id, restore: stateOf(old) }));
  const focused = document.activeElement;
  const filled = [];
  for (const { id, html, parent } of strokes) {
    const place = byId(id) ?? (parent ? byId(parent)?.appendChild(Object.assign(document.createElement("div"), { id })) : null);
    if (!place) continue;
    place.innerHTML = pages?.createHTML(html) ?? html;
    filled.push(place);
  }
  for (const { id, restore } of states) {
    const fresh = byId(id);
    if (fresh) restore(fresh);
  }
  const now = byId("scroller");
  if (isNewPage && now) now.scrollTop = 0;
  if (now?.hasAttribute("data-follows") && (wasAtEnd || isNewPage)) now.scrollTop = now.scrollHeight;
  // On a phone, not all of a session's tabs fit.
  if (isNewPage) document.querySelector(".tabs [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
  settleFocus(filled, isNewPage, focused);
  return filled;
}

/**
 * @param {HTMLElement[]} filled
 * @param {boolean} isNewPage
 * @param {Element | null} before
 */
function settleFocus(filled, isNewPage, before) {
  const active = document.activeElement;
  // On a phone, focus would bring up the keyboard over a conversation that is only being read.
  const wanted = matchMedia("(hover: none)").matches ? "[autofocus]:not(#draft)" : "[autofocus]";
  const asking = filled.map((place) => place.querySelector(wanted)).find((element) => element?.isConnected);
  const isLost = isNewPage || (before && !before.isConnected && active === document.body);
  // A question never takes the keys from someone who is typing, unless they have just sent that form.
  const isTyping = !isNewPage && active && isTyped(active) && !active.form?.ariaBusy;
  const target = asking && !isTyping ? asking : isLost ? (document.querySelector(wanted) ?? byId("heading")) : null;
  if (target instanceof HTMLElement) target.focus({ preventScroll: target.id === "heading" });
}
