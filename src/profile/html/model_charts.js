// The charts of a comparison of two models: the error along the network, and the spread of a value.
"use strict";

/**
 * @typedef {{low: number, high: number, bins: number[]}} Spread
 *
 * @typedef {object} ComparedValue JSON has an infinite error as a string.
 * @property {string} name
 * @property {string} other_name
 * @property {string} layer
 * @property {string} type
 * @property {number[]} shape
 * @property {"name" | "place"} matched_by
 * @property {boolean} rescaled
 * @property {number | string} error
 * @property {number | string} added_error
 * @property {number | string} largest_error
 * @property {number} cosine
 * @property {[Spread, Spread]} ranges
 */

/** @param {number | string} error relative */
function formatError(error) {
  const share = Number(error);
  if (share === 0) return "0";
  if (!Number.isFinite(share)) return "not finite";
  return share < 1e-4 ? share.toExponential(1) : `${formatNumber(share * 100)}%`;
}

/** @param {ComparedValue[]} values @param {number} tolerance @param {Frame} frame @returns {Plot} */
function plotErrors(values, tolerance, { left, right, top, bottom }) {
  const powers = values.flatMap((value) => [value.error, value.added_error]).concat(tolerance)
    .map((error) => Math.log10(Number(error))).filter(Number.isFinite);
  const highest = Math.ceil(powers.reduce((a, b) => Math.max(a, b), -6) + 0.01);
  const lowest = Math.max(Math.floor(powers.reduce((a, b) => Math.min(a, b), highest - 2) - 0.1), highest - 9);
  /** @param {number | string} error */
  const y = (error) => bottom - clamp((Math.log10(Number(error)) - lowest) / (highest - lowest), 0, 1) * (bottom - top);
  const pitch = (right - left) / values.length;
  /** @param {number} position */
  const x = (position) => left + (position + 0.5) * pitch;
  const points = values.map((value, position) => /** @type {[number, number]} */ ([x(position), y(value.error)]));
  const stride = roundStep(Math.max(1, 50 / pitch));
  const numbers = values.map((_, position) => position + 1).filter((number) => number % stride === 0);
  const decades = Array.from({ length: highest - lowest + 1 }, (_, count) => 10 ** (lowest + count));
  const bars = values.map((value, position) => `M${x(position)},${bottom}V${y(value.added_error)}`).join("");
  return {
    x: { title: "Values, in the order that they are computed", ticks: numbers.map((number) => [x(number - 1), String(number)]) },
    y: { title: "Relative error", ticks: decades.map((error) => [y(error), error < 1e-4 ? error.toExponential(0) : `${+(error * 100).toPrecision(1)}%`]) },
    points,
    marks: [
      shape("path", { d: bars, stroke: seriesColor(1), "stroke-width": clamp(pitch * 0.6, 1, 28) }),
      shape("path", { class: "own-roof", d: `M${left},${y(tolerance)}H${right}` }),
      shape("text", { x: left + 4, y: y(tolerance) - 4 }, "tolerance"),
      shape("path", { d: `M${points.join("L")}`, fill: "none", stroke: seriesColor(0), "stroke-width": 2 }),
    ],
  };
}

/** Counts are on a logarithmic scale, so that the rare values which set a range show.
 * @param {ComparedValue} value */
function spreadChart({ ranges }) {
  const [width, height] = [480, 90];
  const most = Math.log1p(Math.max(1, ...ranges.flatMap((range) => range.bins)));
  const outlines = ranges.map(({ bins }, series) => {
    const stairs = bins.map((count, bin) => `V${height * (1 - Math.log1p(count) / most)}H${(width * (bin + 1)) / bins.length}`);
    const color = seriesColor(series);
    return shape("path", { d: `M0,${height}${stairs.join("")}V${height}`, fill: color, stroke: color, class: "spread" });
  });
  const ends = [Math.min(ranges[0].low, ranges[1].low), Math.max(ranges[0].high, ranges[1].high)];
  return element("div", { class: "spreads" },
    shape("svg", { viewBox: `0 -1 ${width} ${height + 2}`, preserveAspectRatio: "none", "aria-hidden": "true" }, ...outlines),
    element("p", { class: "muted" }, ...ends.map((end) => element("span", {}, formatNumber(end)))));
}
