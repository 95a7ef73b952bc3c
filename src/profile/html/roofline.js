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

/** The speed that the step's share of the peak is a share of. @param {Step} step */
function limitOf(step) {
  return gflopsOf(step) / (step.share_of_peak ?? 1);
}

/** In GB/s, the slope of the roof that reaches the step's limit. It is that of the cache which holds its data.
 * @param {Step} step */
function bandwidthOf(step) {
  return limitOf(step) / intensityOf(step);
}

/** The margin is for rounding. @param {Step} step @param {number} peak in GFLOP/s */
function isBoundByBytes(step, peak) {
  return limitOf(step) < 0.99 * peak;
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
function plotRoofline({ peak_gflops: peak, peak_gbytes_per_second: slowest }, steps, frame) {
  const fastest = steps.reduce((most, step) => Math.max(most, bandwidthOf(step)), slowest);
  const ridges = [peak / fastest / 2, peak / slowest];
  const x = logAxis("FLOPs per byte", [...ridges, ...steps.map(intensityOf)], frame.left, frame.right);
  const y = logAxis("GFLOP/s", [peak / 2, peak, ...steps.map(gflopsOf)], frame.bottom, frame.top);
  /** @param {number} bandwidth */
  const slope = (bandwidth) => {
    const foot = Math.max(x.least, y.least / bandwidth);
    return `M${x.place(foot)},${y.place(foot * bandwidth)}L${x.place(peak / bandwidth)},${y.place(peak)}`;
  };
  /** @type {Plot["points"]} */
  const points = steps.map((step) => [x.place(intensityOf(step)), y.place(gflopsOf(step))]);
  const longest = steps[positionOfMost(steps, (step) => step.median_us)].median_us;
  const colors = steps.map((step) => seriesColor(typePalette.of(operatorText("type", step.operator))));
  const stems = steps.map((step, position) => shape("path", {
    class: "stem",
    d: `M${points[position]}V${y.place(limitOf(step))}m-3,0h6`,
    style: `stroke: ${colors[position]}`,
  }));
  const dots = steps.map((step, position) => shape("circle", {
    class: "dot",
    cx: points[position][0],
    cy: points[position][1],
    r: 2.5 + 4 * Math.sqrt(step.median_us / longest),
    style: `fill: ${colors[position]}`,
  }));
  const roof = shape("path", { class: "roof", d: `${slope(fastest)}H${frame.right}` });
  const label = shape("text", { x: frame.right - 4, y: y.place(peak) - 6, "text-anchor": "end" },
    `${formatNumber(peak)} GFLOP/s, up to ${formatNumber(fastest)} GB/s`);
  /** @param {number} position */
  const markOfCursor = (position) => shape("path", {
    class: "own-roof",
    d: isBoundByBytes(steps[position], peak) ? slope(bandwidthOf(steps[position])) : "",
  });
  return { x, y, points, marks: [roof, label, ...stems, ...dots], markOfCursor };
}

/** @param {Run} run */
function rooflineSection(run) {
  if (!(run.peak_gflops > 0 && run.peak_gbytes_per_second > 0)) return note("The machine's peaks are unknown.");
  const steps = report.steps.filter((step) => step.flops && step.bytes > 0 && step.median_us > 0 && step.share_of_peak);
  if (!steps.length) return note("No step has both a known count of FLOPs and a measurable time.");
  steps.sort((a, b) => intensityOf(a) - intensityOf(b));
  const missing = report.steps.length - steps.length;
  return stack(
    note("Colour is type and size is time. A stem rises to the step's limit, which is lower for data in a slower cache.",
      missing > 0 && ` Not shown: ${counted(missing, "step")} without FLOPs or time.`),
    stepChart({
      label: "Roofline",
      steps,
      first: positionOfMost(steps, (step) => step.median_us),
      plot: (frame) => plotRoofline(run, steps, frame),
      distance: Math.hypot,
      title: (step) => operatorLink(step.operator),
      open: (step) => operatorTable.showOperator(step.operator),
      describe: (step) => [
        ["Time", formatTime(step.median_us)],
        ["GFLOP/s", formatNumber(gflopsOf(step))],
        ["FLOPs per byte", formatNumber(intensityOf(step))],
        ["Of peak", formatShare(step.share_of_peak)],
        ["Limit", isBoundByBytes(step, run.peak_gflops)
          ? `${formatNumber(bandwidthOf(step))}\u00a0GB/s`
          : `${formatNumber(run.peak_gflops)}\u00a0GFLOP/s`],
      ],
    }));
}
