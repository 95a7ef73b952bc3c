// The timeline's tasks in typed arrays, lane after lane. In a lane they are in order and never overlap.
// Times are nanoseconds from the first start.
"use strict";

/** The first position in [low, high) where `values` has at least `value`, or else `high`.
 * @param {ArrayLike<number>} values @param {number} value @param {number} low @param {number} high */
function lowerBound(values, value, low, high) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

class Tracks {
  /** @param {PageData["timeline"]} columns */
  constructor({ lanes, tasks }) {
    this.lanes = lanes;
    this.laneCount = lanes.tasks.length;
    this.count = tasks.operator.length;
    this.operator = new Uint32Array(tasks.operator);
    this.core = new Uint32Array(tasks.core);
    this.inputShapes = new Uint32Array(tasks.input_shapes);
    this.start = new Float64Array(this.count);
    this.end = new Float64Array(this.count);
    /** Lane i has the tasks from first[i] up to first[i + 1]. */
    this.first = new Uint32Array(this.laneCount + 1);
    this.length = 1;
    for (let lane = 0, task = 0; lane < this.laneCount; lane++) {
      const last = (this.first[lane + 1] = task + lanes.tasks[lane]);
      let time = 0;
      for (; task < last; task++) {
        this.start[task] = time += tasks.gap_ns[task];
        this.end[task] = time += tasks.duration_ns[task];
      }
      this.length = Math.max(this.length, time);
    }
  }

  /** @param {number} task */
  duration(task) {
    return this.end[task] - this.start[task];
  }

  /** @param {number} task */
  middle(task) {
    return (this.start[task] + this.end[task]) / 2;
  }

  /** @param {number} task */
  laneOf(task) {
    return lowerBound(this.first, task + 1, 0, this.laneCount) - 1;
  }

  /** @param {number} lane */
  laneName(lane) {
    if (report.run) return "Steps";
    const device = this.lanes.device[lane];
    const stream = this.lanes.stream[lane] ?? "unknown";
    const name = device === null ? `Stream ${stream}` : `NPU ${device}, stream ${stream}`;
    const capture = report.texts[this.lanes.capture[lane]];
    return capture === null ? name : `${capture}: ${name}`;
  }

  /** The first task of a lane that ends at `time` or later, or else the next lane's first.
   * @param {number} lane @param {number} time */
  firstFrom(lane, time) {
    return lowerBound(this.end, time, this.first[lane], this.first[lane + 1]);
  }

  /** @param {number} task @param {number} time */
  distance(task, time) {
    return Math.max(this.start[task] - time, time - this.end[task], 0);
  }

  /** @param {number} lane @param {number} time */
  nearest(lane, time) {
    const after = Math.min(this.firstFrom(lane, time), this.first[lane + 1] - 1);
    const before = Math.max(after - 1, this.first[lane]);
    return this.distance(before, time) < this.distance(after, time) ? before : after;
  }

  /** @param {number} operator @returns {Maybe} */
  longestOf(operator) {
    let longest = null;
    for (let task = 0; task < this.count; task++) {
      if (this.operator[task] !== operator) continue;
      if (longest === null || this.duration(task) > this.duration(longest)) longest = task;
    }
    return longest;
  }
}
