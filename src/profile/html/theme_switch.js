// The switch at the top, whose choice the browser keeps. It runs before the data is read, so that nothing flashes.
"use strict";

{
  const choice = /** @type {HTMLSelectElement} */ (document.getElementById("theme"));
  const apply = () => (document.documentElement.style.colorScheme = choice.value);
  choice.addEventListener("change", apply);
  try {
    choice.value = localStorage.getItem("tercel-theme") ?? choice.value;
    choice.addEventListener("change", () => localStorage.setItem("tercel-theme", choice.value));
  } catch {
    // A sandboxed page has no storage, so there the choice lasts until it is closed.
  }
  apply();
}
