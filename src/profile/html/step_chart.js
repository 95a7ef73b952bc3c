// What the roofline and the memory chart share: axes, and a cursor that the pointer or the keys move over steps.
"use strict";

const CHART_HEIGHT = 280;

/**
 * @typedef {{left: number, right: number, top: number, bottom: number}} Frame
 * @typedef {{title: string, ticks: [position: number, label: string][]}} Axis
 * @typedef {{x: Axis, y: Axis, marks: SVGElement[], points: [x: number, y: number][]}} Plot a point for each step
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
 * @param {object} chart
 * @param {string} chart.label
 * @param {Step[]} chart.steps
 * @param {number} chart.first the position of the step that the cursor starts on
 * @param {(frame: Frame) => Plot} chart.plot
 * @param {(dx: number, dy: number) => number} chart.distance of the pointer from a point
 * @param {(step: Step) => [string, Content][]} chart.describe
 */
function stepChart({ label, steps, first, plot, distance, describe }) {
  const picture = shape("svg", { "aria-hidden": "true" });
  const ring = shape("circle", { class: "cursor", r: 7 });
  const readout = element("div", { class: "readout", "aria-live": "polite" });
  const box = element("div", {
    class: "chart",
    tabindex: 0,
    role: "application",
    "aria-label": `${label}. The left and right arrows choose a step, and Enter opens it.`,
  }, picture);
  /** @type {Plot["points"]} */
  let points = [];
  let cursor = first;

  /** @param {number} position */
  const moveTo = (position) => {
    cursor = clamp(position, 0, steps.length - 1);
    fill(ring, { cx: points[cursor][0], cy: points[cursor][1] }, []);
    readout.replaceChildren(element("p", {}, operatorLink(steps[cursor].operator)), factLine(describe(steps[cursor])));
  };
  const open = () => operatorTable.showOperator(steps[cursor].operator);

  new ResizeObserver(() => {
    const frame = { left: 46, right: box.clientWidth - 18, top: 26, bottom: CHART_HEIGHT - 38 };
    const drawn = plot(frame);
    points = drawn.points;
    picture.replaceChildren();
    fill(picture, {}, [...axisShapes(frame, drawn), ...drawn.marks, ring]);
    moveTo(cursor);
  }).observe(box);
  box.addEventListener("pointermove", (event) => {
    const { left, top } = box.getBoundingClientRect();
    const distances = points.map(([x, y]) => distance(event.clientX - left - x, event.clientY - top - y));
    const nearest = positionOfMost(distances, (value) => -value);
    if (nearest !== cursor) moveTo(nearest);
  });
  box.addEventListener("dblclick", open);
  onKeys(box, {
    ArrowLeft: () => moveTo(cursor - 1),
    ArrowRight: () => moveTo(cursor + 1),
    Home: () => moveTo(0),
    End: () => moveTo(Infinity),
    Enter: open,
  });
  return stack(box, readout);
}

/** @template T @param {T[]} items @param {(item: T) => number} score */
function positionOfMost(items, score) {
  return items.reduce((best, item, position) => (score(item) > score(items[best]) ? position : best), 0);
}
