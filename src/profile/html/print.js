// Paper cannot scroll, turn pages or unfold, so the parts of the page show all that they have while it is printed.
"use strict";

/** That of a sheet, for pictures. */
const PRINTED_WIDTH = 720;

const printMedium = matchMedia("print");

/** Browsers differ in which of the two signs they give, and when. @param {(isPrinting: boolean) => void} listener */
function onPrint(listener) {
  let wasPrinting = false;
  /** @param {boolean} isPrinting */
  const tell = (isPrinting) => {
    if (isPrinting === wasPrinting) return;
    wasPrinting = isPrinting;
    document.documentElement.classList.toggle("printing", isPrinting);
    listener(isPrinting);
  };
  addEventListener("beforeprint", () => tell(true));
  addEventListener("afterprint", () => tell(false));
  printMedium.addEventListener("change", () => tell(printMedium.matches));
}

/** @param {...Content} children */
function printedNote(...children) {
  return element("p", { class: "muted printed" }, ...children);
}
