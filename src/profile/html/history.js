// Each jump within the page is an entry in the browser's history, so that Back and Forward return to its views.
"use strict";

/** What brings back each entry's view. A reload empties it, and leaves entries that only scroll.
 * @type {Map<number, () => void>} */
const savedViews = new Map();
let currentEntry = 0;

function saveView() {
  const restores = [operatorTable.remember(), timeline?.remember()];
  const focused = /** @type {HTMLElement | null} */ (document.activeElement);
  savedViews.set(currentEntry, () => {
    for (const restore of restores) restore?.();
    focused?.focus({ preventScroll: true });
  });
}

/** @param {"pushState" | "replaceState"} how */
function markEntry(how) {
  currentEntry = Math.random();
  history[how](currentEntry, "");
}

/** @param {() => void} move changes the view, and scrolls to it */
function jump(move) {
  saveView();
  markEntry("pushState");
  move();
}

function followHistory() {
  markEntry("replaceState");
  addEventListener("popstate", ({ state }) => {
    saveView();
    // A link to a section makes an entry without a state.
    if (state === null) return markEntry("replaceState");
    currentEntry = state;
    savedViews.get(state)?.();
  });
}
