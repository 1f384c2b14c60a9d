// Holds changes to the page back while a button or a finger is down. A click is lost if its target is replaced before it ends.

/** The page goes on after this long, even if no release was seen. */
const LONGEST_PRESS_MS = 2000;

/** @type {(() => void)[] | undefined} */
let held;
/** @type {number | undefined} */
let timer;

/** @param {number} delay */
function releaseAfter(delay) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    const changes = held ?? [];
    held = undefined;
    for (const change of changes) change();
  }, delay);
}

/** @param {() => void} change */
export const betweenPresses = (change) => void (held ? held.push(change) : change());

document.addEventListener("pointerdown", () => {
  held ??= [];
  releaseAfter(LONGEST_PRESS_MS);
});
// The click of a tap comes a little after the finger has left.
for (const end of ["pointerup", "pointercancel"]) document.addEventListener(end, () => releaseAfter(50));
