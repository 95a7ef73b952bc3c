// How the pointer, the wheel and the keys drive the timeline.
"use strict";

const DRAG_THRESHOLD = 4;
const ZOOM_STEP = 2;
const PAN_STEP = 0.25;

/** @param {Timeline} target */
function listenToPointer(target) {
  const { view } = target;
  /** @type {{x: number, from: number, hasMoved: boolean} | null} */
  let drag = null;
  view.canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    drag = { x: event.offsetX, from: view.from, hasMoved: false };
    view.canvas.setPointerCapture(event.pointerId);
  });
  view.canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (!drag) return target.hover(view.taskAt(x, y));
    drag.hasMoved ||= Math.abs(x - drag.x) >= DRAG_THRESHOLD;
    if (drag.hasMoved) target.setView(drag.from - (x - drag.x) * view.nsPerPixel, view.span);
  });
  view.canvas.addEventListener("pointerup", (event) => {
    if (drag && !drag.hasMoved) target.select(view.taskAt(event.offsetX, event.offsetY));
  });
  view.canvas.addEventListener("lostpointercapture", () => (drag = null));
  view.canvas.addEventListener("pointerleave", () => target.hover(null));
  view.canvas.addEventListener("dblclick", () => target.fitCursor());
}

/** The wheel scrolls as usual over the lanes' names, and when there is no zooming out left to do.
 * @param {Timeline} target */
function listenToWheel(target) {
  const { view } = target;
  view.canvas.addEventListener("wheel", (event) => {
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 30;
    const pans = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.offsetX < view.left || (!pans && event.deltaY > 0 && view.span === tracks.length)) return;
    event.preventDefault();
    if (pans) target.pan(((event.deltaX || event.deltaY) * pixels) / (view.right - view.left));
    else target.zoom(ZOOM_STEP ** ((-event.deltaY * pixels) / 200), view.timeAt(event.offsetX));
  }, { passive: false });
}

/** @param {Timeline} target */
function listenToKeys(target) {
  onKeys(target.view.element, {
    ArrowLeft: () => target.moveAlong(-1),
    ArrowRight: () => target.moveAlong(1),
    Home: () => target.moveAlong(-Infinity),
    End: () => target.moveAlong(Infinity),
    ArrowUp: () => target.moveAcross(-1),
    ArrowDown: () => target.moveAcross(1),
    "Shift+ArrowLeft": () => target.pan(-PAN_STEP),
    "Shift+ArrowRight": () => target.pan(PAN_STEP),
    "+": () => target.zoom(ZOOM_STEP),
    "=": () => target.zoom(ZOOM_STEP),
    "-": () => target.zoom(1 / ZOOM_STEP),
    0: () => target.showAll(),
    f: () => target.fitCursor(),
    F: () => target.fitCursor(),
    Enter: () => target.openCursor(),
    Escape: () => target.select(null),
  });
}

/** @param {Timeline} target */
function timelineButtons(target) {
  return [
    button("+", () => target.zoom(ZOOM_STEP), { "aria-label": "Zoom in" }),
    button("−", () => target.zoom(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
    button(arrow("left"), () => target.pan(-PAN_STEP), { "aria-label": "Earlier" }),
    button(arrow("right"), () => target.pan(PAN_STEP), { "aria-label": "Later" }),
    button("Show all", () => target.showAll()),
  ];
}

function timelineHelp() {
  /** @type {[action: string, ...keys: Content[]][]} */
  const actions = [
    ["task", arrow("left"), " ", arrow("right")],
    ["lane", arrow("up"), " ", arrow("down")],
    ["zoom", "+ −"],
    ["pan", "Shift ", arrow("left"), " ", arrow("right")],
    ["fit the task", "F"],
    ["show all", "0"],
    ["open the operator", "Enter"],
  ];
  return element("p", { class: "keys", id: "timeline-keys" }, "Wheel to zoom, drag to pan",
    ...actions.flatMap(([action, ...keys]) => [" · ", element("kbd", {}, ...keys), `\u00a0${action}`]));
}
