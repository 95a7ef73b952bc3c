// The intermediate tensors that are in memory at each step.
"use strict";

/** @param {number} step @param {number} last @returns {number[]} 0, step, 2 step... up to `last` */
function multiples(step, last) {
  return Array.from({ length: Math.floor(last / step + 1e-9) + 1 }, (_, count) => count * step);
}

/** @param {Step[]} steps @param {number} peak in bytes @param {Frame} frame @returns {Plot} */
function plotMemory(steps, peak, { left, right, top, bottom }) {
  const [unit, unitName] = unitFor(peak, BYTE_UNITS);
  const tick = roundStep(peak / unit / 5);
  const ceiling = Math.ceil(peak / unit / tick) * tick;
  /** @param {number} position */
  const x = (position) => left + (position / steps.length) * (right - left);
  /** @param {number} units */
  const y = (units) => bottom - (units / ceiling) * (bottom - top);
  const stairs = steps.map((step, position) => `V${y(step.live_bytes / unit)}H${x(position + 1)}`).join("");
  const stride = roundStep(Math.max(1, (steps.length * 60) / (right - left)));
  return {
    x: {
      title: "Steps, in the order that they run",
      ticks: multiples(stride, steps.length).map((position) => [x(position), String(position)]),
    },
    y: { title: unitName, ticks: multiples(tick, ceiling).map((units) => [y(units), String(+units.toFixed(1))]) },
    points: steps.map((step, position) => [x(position + 0.5), y(step.live_bytes / unit)]),
    marks: [shape("path", { class: "area", d: `M${left},${bottom}${stairs}V${bottom}` })],
  };
}

function memorySection() {
  const { steps } = report;
  const highest = positionOfMost(steps, (step) => step.live_bytes);
  const peak = steps[highest]?.live_bytes;
  if (!peak) return note("This run keeps no intermediate tensors in memory.");
  return stack(
    note(`The peak is ${formatBytes(peak)}. This counts the intermediate tensors that are in memory while each step runs.`),
    stepChart({
      label: "Live memory",
      steps,
      first: highest,
      plot: (frame) => plotMemory(steps, peak, frame),
      distance: Math.abs,
      title: (step) => operatorLink(step.operator),
      open: (step) => operatorTable.showOperator(step.operator),
      describe: (step) => [
        ["Live", formatBytes(step.live_bytes)],
        ["Outputs", formatShapes(operatorText("output_shapes", step.operator))],
      ],
    }));
}
