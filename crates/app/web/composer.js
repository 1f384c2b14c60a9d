// The box that messages are written in: drafts, pictures, suggestions and its keys.
import { byId, isTyped } from "./paint.js";

const MAX_PICTURE_BYTES = 20 << 20;

const draftKey = (/** @type {HTMLElement} */ field) => `draft ${field.dataset.draft}`;

/** @param {HTMLElement} place */
export function restoreDrafts(place) {
  for (const field of place.querySelectorAll("[data-draft]")) {
    if (isTyped(field)) field.value ||= localStorage.getItem(draftKey(field)) ?? "";
  }
}

/** @param {import("./paint.js").Typed} field */
export function saveDraft(field) {
  if (field.dataset.draft === undefined) return;
  if (field.value) localStorage.setItem(draftKey(field), field.value);
  else localStorage.removeItem(draftKey(field));
}

/**
 * Empties a form that has been sent. What it gives brings the text and the pictures back.
 * @param {HTMLFormElement} form
 */
export function setAside(form) {
  const [field, pictures] = [form.querySelector("textarea"), [...(form.querySelector("#attachments")?.children ?? [])]];
  const text = field?.value ?? "";
  form.reset();
  for (const picture of pictures) picture.remove();
  if (field) saveDraft(field);
  closeSuggestions();
  return () => {
    const now = (field && byId(field.id)) ?? field;
    if (!now || !isTyped(now) || now.dataset.draft !== field?.dataset.draft) return;
    now.value = [text, now.value].filter(Boolean).join("\n");
    saveDraft(now);
    byId("attachments")?.append(...pictures);
  };
}

/**
 * @param {Iterable<File>} files
 * @param {(problem: string) => void} complain
 */
export function attach(files, complain) {
  for (const file of files) {
    if (!file.type.startsWith("image/") || file.size > MAX_PICTURE_BYTES) {
      complain(`${file.name} is no image of up to 20 MB. Mention other files with @.`);
      continue;
    }
    const reader = new FileReader();
    reader.addEventListener("load", () => {
      const [src, chip] = [String(reader.result), Object.assign(document.createElement("button"), { type: "button", title: "Remove this image" })];
      const data = Object.assign(document.createElement("input"), { type: "hidden", name: "image", value: src.slice(src.indexOf(",") + 1) });
      chip.append(Object.assign(new Image(), { src, alt: `Remove ${file.name}` }), data);
      chip.addEventListener("click", () => chip.remove());
      byId("attachments")?.append(chip);
    });
    reader.readAsDataURL(file);
  }
}

/** The text before the caret, if it ends in a command or a mention. @param {HTMLTextAreaElement} draft */
export function completable(draft) {
  const before = draft.value.slice(0, draft.selectionStart);
  return /^\/\S*$|(^|\s)@("[^"\n]*|\S*)$/.test(before) ? before : undefined;
}

export function closeSuggestions() {
  byId("suggestions")?.replaceChildren();
  byId("draft")?.removeAttribute("aria-activedescendant");
}

/** The list, unless the draft has moved on since it was asked for. */
function currentOptions() {
  const [list, draft] = [byId("options"), byId("draft")];
  if (!list || !(draft instanceof HTMLTextAreaElement)) return undefined;
  const typed = list.dataset.typed ?? "";
  return completable(draft)?.endsWith(typed) ? { list, draft, typed } : undefined;
}

export function showSuggestions() {
  if (currentOptions()) byId("draft")?.setAttribute("aria-activedescendant", "option-0");
  else if (byId("options")) closeSuggestions();
}

/** @param {HTMLElement} option */
export function accept(option) {
  const { draft, typed = "" } = currentOptions() ?? {};
  closeSuggestions();
  draft?.setRangeText(option.dataset.insert ?? "", draft.selectionStart - typed.length, draft.selectionStart, "end");
  draft?.focus();
  draft?.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * Gives whether it has used the key.
 * @param {KeyboardEvent} event
 * @param {HTMLTextAreaElement} field
 */
export function useKey(event, field) {
  const open = field.id === "draft" ? currentOptions() : undefined;
  const options = [...(open?.list.querySelectorAll("li") ?? [])];
  const at = options.findIndex((option) => option.ariaSelected === "true");
  const [chosen, step] = [options[at], { ArrowDown: 1, ArrowUp: options.length - 1 }[event.key]];
  if (chosen && step !== undefined) {
    const next = options[(at + step) % options.length] ?? chosen;
    [chosen.ariaSelected, next.ariaSelected] = ["false", "true"];
    field.setAttribute("aria-activedescendant", next.id);
  } else if (chosen && (event.key === "Tab" || (event.key === "Enter" && chosen.dataset.insert?.trim() !== open?.typed))) {
    accept(chosen);
  } else if (event.key === "Escape" && field.id === "draft") {
    const interrupt = byId("interrupt");
    if (!byId("suggestions")?.hasChildNodes() && interrupt instanceof HTMLFormElement) interrupt.requestSubmit();
    closeSuggestions();
  } else if (event.key === "Enter" && field.name !== "note" && (event.ctrlKey || event.metaKey || (field.id === "draft" && !event.shiftKey && matchMedia("(hover: hover)").matches))) {
    field.form?.requestSubmit();
  } else {
    return false;
  }
  return true;
}
