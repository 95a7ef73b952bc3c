// Each step's speed against its FLOPs per byte, under the roof that the machine's peaks allow.
"use strict";

/** @param {Step} step */
function intensityOf(step) {
  return (step.flops ?? 0) / step.bytes;
}

/** @param {Step} step */
function gflopsOf(step) {
  return (step.flops ?? 0) / step.median_us / 1000;
}

/** A logarithmic scale over whole powers of ten.
 * @param {string} title @param {number[]} values @param {number} from @param {number} to in pixels */
function logAxis(title, values, from, to) {
  const low = Math.floor(Math.log10(values.reduce((a, b) => Math.min(a, b))));
  const high = Math.floor(Math.log10(values.reduce((a, b) => Math.max(a, b)))) + 1;
  /** @param {number} value */
  const place = (value) => from + ((Math.log10(value) - low) / (high - low)) * (to - from);
  /** @type {Axis["ticks"]} */
  const ticks = Array.from({ length: high - low + 1 }, (_, tick) => {
    const value = Number(`1e${low + tick}`);
    return [place(value), String(value)];
  });
  return { title, ticks, place, least: 10 ** low };
}

/** @param {Run} run @param {Step[]} steps @param {Frame} frame @returns {Plot} */
function plotRoofline({ peak_gflops: peak, peak_gbytes_per_second: bandwidth }, steps, frame) {
  const ridge = peak / bandwidth;
  const x = logAxis("FLOPs per byte", [ridge / 2, ridge, ...steps.map(intensityOf)], frame.left, frame.right);
  const y = logAxis("GFLOP/s", [peak / 2, peak, ...steps.map(gflopsOf)], frame.bottom, frame.top);
  const foot = Math.max(x.least, y.least / bandwidth);
  const roof = `M${x.place(foot)},${y.place(foot * bandwidth)}L${x.place(ridge)},${y.place(peak)}H${frame.right}`;
  /** @type {Plot["points"]} */
  const points = steps.map((step) => [x.place(intensityOf(step)), y.place(gflopsOf(step))]);
  const longest = steps[positionOfMost(steps, (step) => step.median_us)].median_us;
  const dots = steps.map((step, position) => shape("circle", {
    class: "dot",
    cx: points[position][0],
    cy: points[position][1],
    r: 2.5 + 4 * Math.sqrt(step.median_us / longest),
    style: `fill: ${seriesColor(typePalette.of(operatorText("type", step.operator)))}`,
  }));
  const label = shape("text", { x: frame.right - 4, y: y.place(peak) - 6, "text-anchor": "end" },
    `${formatNumber(peak)} GFLOP/s, ${formatNumber(bandwidth)} GB/s`);
  return { x, y, points, marks: [shape("path", { class: "roof", d: roof }), label, ...dots] };
}

/** @param {Run} run */
function rooflineSection(run) {
  if (!(run.peak_gflops > 0 && run.peak_gbytes_per_second > 0)) return note("The machine's peaks are unknown.");
  const steps = report.steps.filter((step) => step.flops && step.bytes > 0 && step.median_us > 0);
  if (!steps.length) return note("No step has both a known count of FLOPs and a measurable time.");
  steps.sort((a, b) => intensityOf(a) - intensityOf(b));
  const missing = report.steps.length - steps.length;
  return stack(
    note("Colour is type and size is time. A step whose data stay in a cache can lie above the slope.",
      missing > 0 && ` Not shown: ${counted(missing, "step")} without FLOPs or time.`),
    stepChart({
      label: "Roofline",
      steps,
      first: positionOfMost(steps, (step) => step.median_us),
      plot: (frame) => plotRoofline(run, steps, frame),
      distance: Math.hypot,
      describe: (step) => [
        ["Time", formatTime(step.median_us)],
        ["GFLOP/s", formatNumber(gflopsOf(step))],
        ["FLOPs per byte", formatNumber(intensityOf(step))],
        ["Of peak", formatShare(step.share_of_peak)],
      ],
    }));
}
