// Numbers as text. What is unknown stays null, for `element` to mark.
"use strict";

/** @typedef {[size: number, name: string][]} Units */

/** @type {Units} */
const TIME_UNITS = [[1e6, "s"], [1e3, "ms"], [1, "µs"], [1e-3, "ns"]];
/** @type {Units} */
const BYTE_UNITS = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]];
/** @type {Units} */
const FLOP_UNITS = [[1e9, "GFLOP"], [1e6, "MFLOP"], [1e3, "kFLOP"], [1, "FLOP"]];

const WHOLE = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** Three digits, or all those before the point. @param {number} value */
function formatNumber(value) {
  return value === 0 || Math.abs(value) >= 99.95 ? WHOLE.format(value) : value.toPrecision(3);
}

/** @param {number} value @param {Units} units */
function unitFor(value, units) {
  return units.find(([size]) => Math.abs(value) >= size) ?? units[units.length - 1];
}

/** @param {Units} units @returns {(value: Maybe) => string | null} */
function formatterOf(units) {
  return (value) => {
    if (value === null) return null;
    const [size, name] = unitFor(value, units);
    const isSmallest = size === units[units.length - 1][0];
    return `${isSmallest ? WHOLE.format(value / size) : formatNumber(value / size)} ${name}`;
  };
}

/** Takes microseconds. */
const formatTime = formatterOf(TIME_UNITS);
const formatBytes = formatterOf(BYTE_UNITS);
const formatFlops = formatterOf(FLOP_UNITS);

/** @param {Maybe} count */
function formatCount(count) {
  return count === null ? null : WHOLE.format(count);
}

/** @param {Maybe} share */
function formatShare(share) {
  if (share === null) return null;
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`;
}

/** A moment, with the digits that tell it from one a `step` later. Both are in microseconds.
 * @param {number} time @param {number} step @param {number} [largest] the moment that chooses the unit */
function formatMoment(time, step, largest = time) {
  const [size, name] = unitFor(largest, TIME_UNITS);
  return `${(time / size).toFixed(Math.max(0, Math.ceil(-Math.log10(step / size) - 1e-9)))} ${name}`;
}

/** "1 task", "2 tasks" @param {number} count @param {string} noun */
function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** "1,3;3" becomes "[1, 3] [3]". @param {string | null} shapes */
function formatShapes(shapes) {
  return shapes?.split(";").map((shape) => `[${shape.replaceAll(",", ", ")}]`).join(" ") ?? null;
}

/** The least of 1, 2, 5, 10, 20... that is at least `least`. @param {number} least */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/** @param {number} value @param {number} low @param {number} high */
function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
