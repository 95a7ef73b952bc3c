// What the charts of steps share: axes, and a cursor that the pointer or the keys move over steps.
// It follows the pointer until a click, a tap or a key holds it on a step.
"use strict";

const CHART_HEIGHT = 280;

/**
 * @typedef {{left: number, right: number, top: number, bottom: number}} Frame
 * @typedef {{title: string, ticks: [position: number, label: string][]}} Axis
 *
 * @typedef {object} Plot
 * @property {Axis} x
 * @property {Axis} y
 * @property {SVGElement[]} marks
 * @property {[x: number, y: number][]} points one for each step
 * @property {(position: number) => SVGElement} [markOfCursor] what is drawn only for the step at the cursor
 */

/** @param {Frame} frame @param {Plot} plot */
function axisShapes({ left, right, top, bottom }, plot) {
  return [
    ...plot.x.ticks.flatMap(([x, label]) => [
      shape("line", { class: "grid", x1: x, x2: x, y1: top, y2: bottom }),
      shape("text", { x, y: bottom + 15, "text-anchor": "middle" }, label),
    ]),
    ...plot.y.ticks.flatMap(([y, label]) => [
      shape("line", { class: "grid", x1: left, x2: right, y1: y, y2: y }),
      shape("text", { x: left - 6, y: y + 4, "text-anchor": "end" }, label),
    ]),
    shape("text", { x: (left + right) / 2, y: bottom + 32, "text-anchor": "middle" }, plot.x.title),
    shape("text", { x: 0, y: 11 }, plot.y.title),
  ];
}

/**
 * @template Item
 * @param {object} chart
 * @param {string} chart.label
 * @param {Item[]} chart.steps
 * @param {number} chart.first the position of the step that the cursor starts on
 * @param {(frame: Frame) => Plot} chart.plot
 * @param {(dx: number, dy: number) => number} chart.distance of the pointer from a point
 * @param {(step: Item) => Content} chart.title
 * @param {(step: Item) => void} chart.open
 * @param {(step: Item) => [string, Content][]} chart.describe
 */
function stepChart({ label, steps, first, plot, distance, title, open, describe }) {
  const picture = shape("svg", { "aria-hidden": "true" });
  const ring = shape("circle", { class: "cursor", r: 7 });
  const pointed = shape("circle", { class: "pointed", r: 7, visibility: "hidden" });
  const cursorMark = shape("g");
  const readout = element("div", { class: "readout", "aria-live": "polite" });
  const box = element("div", {
    class: "chart",
    tabindex: 0,
    role: "application",
    "aria-label": `${label}. The left and right arrows choose a step, and Enter opens it.`,
  }, picture);
  /** @type {Plot | undefined} */
  let drawn;
  let cursor = first;
  let isHeld = false;

  /** @param {SVGElement} circle @param {number} position */
  const place = (circle, position) =>
    drawn && fill(circle, { cx: drawn.points[position][0], cy: drawn.points[position][1] }, []);
  const markCursor = () => {
    place(ring, cursor);
    cursorMark.replaceChildren(drawn?.markOfCursor?.(cursor) ?? "");
  };
  /** @param {number} position */
  const moveTo = (position) => {
    cursor = clamp(position, 0, steps.length - 1);
    markCursor();
    readout.replaceChildren(element("p", {}, title(steps[cursor])), factLine(describe(steps[cursor])));
  };
  /** @param {number} position */
  const hold = (position) => {
    isHeld = true;
    moveTo(position);
  };
  /** @param {MouseEvent} event */
  const nearestTo = (event) => {
    const { left, top } = box.getBoundingClientRect();
    const distances = (drawn?.points ?? []).map(([x, y]) => distance(event.clientX - left - x, event.clientY - top - y));
    return positionOfMost(distances, (value) => -value);
  };
  const openCursor = () => open(steps[cursor]);
  /** @param {number} width */
  const draw = (width) => {
    const frame = { left: 46, right: width - 18, top: 26, bottom: CHART_HEIGHT - 38 };
    drawn = plot(frame);
    picture.replaceChildren();
    fill(picture, { viewBox: `0 0 ${width} ${CHART_HEIGHT}` },
      [...axisShapes(frame, drawn), cursorMark, ...drawn.marks, pointed, ring]);
    markCursor();
  };

  moveTo(first);
  new ResizeObserver(() => draw(box.clientWidth)).observe(box);
  onPrint((isPrinting) => draw(isPrinting ? PRINTED_WIDTH : box.clientWidth));
  box.addEventListener("pointermove", (event) => {
    // A finger only moves to scroll.
    if (event.pointerType === "touch") return;
    const nearest = nearestTo(event);
    place(pointed, nearest)?.setAttribute("visibility", "visible");
    if (!isHeld && nearest !== cursor) moveTo(nearest);
  });
  box.addEventListener("pointerleave", () => pointed.setAttribute("visibility", "hidden"));
  box.addEventListener("click", (event) => hold(nearestTo(event)));
  box.addEventListener("dblclick", openCursor);
  onKeys(box, {
    ArrowLeft: () => hold(cursor - 1),
    ArrowRight: () => hold(cursor + 1),
    Home: () => hold(0),
    End: () => hold(Infinity),
    Escape: () => (isHeld = false),
    Enter: openCursor,
  });
  return stack(box, readout);
}

/** @template T @param {T[]} items @param {(item: T) => number} score */
function positionOfMost(items, score) {
  return items.reduce((best, item, position) => (score(item) > score(items[best]) ? position : best), 0);
}
