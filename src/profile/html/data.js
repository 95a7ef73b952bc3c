// What page_data.cpp writes. Whatever a capture does not record is null. Long lists come as a column for each
// field, in which a text is a position in `texts`.
"use strict";

/**
 * @typedef {number | null} Maybe
 * @typedef {{name: string | null, tasks: number, total_us: Maybe}} Total
 * @typedef {"static" | "dynamic" | "unknown"} State
 *
 * @typedef {object} Finding
 * @property {string} title
 * @property {Maybe} at_stake_us
 * @property {string[]} evidence
 * @property {string} next_step
 * @property {number[]} operators
 * @property {Gap[]} gaps one for each of the last lines of the evidence
 *
 * @typedef {{start_us: number, duration_us: number}} Gap
 * @typedef {{worst: Maybe[], after_gaps: number[]}} FindingTasks on the timeline, for each operator and each gap
 *
 * @typedef {{name: string | null, before_us: Maybe, after_us: Maybe, before_tasks: number, after_tasks: number}} Sides
 * @typedef {Sides & {kind: "slower" | "faster" | "appeared" | "went", type: string | null, nodes: string[]}} Change
 *
 * @typedef {object} Comparison
 * @property {string} title
 * @property {string | null} before_path
 * @property {string | null} after_path
 * @property {number} tasks
 * @property {Maybe} total_us
 * @property {number} after_tasks
 * @property {Maybe} after_us
 * @property {number} unchanged
 * @property {Sides[]} types
 * @property {Change[]} changes
 *
 * @typedef {{matched: number, tercel_options: string | null, atc_options: string | null}} ModelMatch
 * @typedef {Record<"threads" | "runs" | "median_us" | "peak_gflops" | "peak_gbytes_per_second", number>} Run
 *
 * @typedef {object} Step
 * @property {number} operator
 * @property {string} kernel
 * @property {number} median_us
 * @property {number} p10_us
 * @property {number} p90_us
 * @property {Maybe} flops
 * @property {number} bytes
 * @property {Maybe} share_of_peak
 * @property {number} live_bytes
 *
 * @typedef {"name" | "type" | "core" | "sources" | `${"input" | "output"}_${"shapes" | "types" | "formats"}`} TextField
 * @typedef {"total_ns" | "median_ns" | "min_ns" | "max_ns" | "blocks" | "mix_blocks" | "shapes_varied"} MaybeField
 * @typedef {Record<TextField | "example" | "state" | "tasks", number[]> & Record<MaybeField, Maybe[]> &
 *     {cause: string[], nodes: string[]}} OperatorColumns
 *
 * @typedef {Record<"device" | "stream", Maybe[]> & Record<"capture" | "depth" | "tasks", number[]>} LaneColumns
 * @typedef {Record<"gap_ns" | "duration_ns" | "operator" | "core" | "input_shapes", number[]>} TaskColumns
 *
 * @typedef {object} PageData
 * @property {{kind: string, title: string, files: string[]}} source
 * @property {string[]} warnings
 * @property {number} tasks
 * @property {Maybe} total_us
 * @property {Maybe} elapsed_us
 * @property {Maybe} busy_us
 * @property {Record<State, number>} states
 * @property {Record<State, Maybe>} state_us
 * @property {Total[]} types
 * @property {Total[]} cores
 * @property {Finding[]} findings
 * @property {FindingTasks[]} finding_tasks
 * @property {ModelMatch | null} [model]
 * @property {Comparison | null} [comparison]
 * @property {Run | null} [run]
 * @property {Step[]} steps
 * @property {(string | null)[]} texts
 * @property {OperatorColumns} operators
 * @property {{lanes: LaneColumns, tasks: TaskColumns}} timeline
 */

/** @type {PageData} */
const report = JSON.parse(document.getElementById("data")?.textContent ?? "");
const operatorCount = report.operators.name.length;

/** In the order of `ShapeState`. @type {State[]} */
const STATES = ["static", "dynamic", "unknown"];

const TASK_NOUN = report.run ? "step" : "task";

/** @param {TextField} field @param {number} operator */
function operatorText(field, operator) {
  return report.texts[report.operators[field][operator]];
}

/** @param {Exclude<MaybeField, "blocks" | "mix_blocks" | "shapes_varied">} field @param {number} operator */
function operatorMicroseconds(field, operator) {
  const nanoseconds = report.operators[field][operator];
  return nanoseconds === null ? null : nanoseconds / 1000;
}

/** @param {number} operator */
function operatorState(operator) {
  return STATES[report.operators.state[operator]];
}

/** Only for a run of ours. @param {number} operator */
function operatorStep(operator) {
  return report.steps[report.operators.example[operator]];
}

/** Null if none is known. @param {Uint32Array} rows @param {(row: number) => Maybe} value */
function sumOfKnown(rows, value) {
  const known = Array.from(rows, value).filter((amount) => amount !== null);
  return known.length ? known.reduce((sum, amount) => sum + amount) : null;
}

/** @param {Maybe} part @param {Maybe} whole */
function ratio(part, whole) {
  return part === null || !whole ? null : part / whole;
}
