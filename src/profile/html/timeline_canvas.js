// Draws the lanes that are in view. Tasks too narrow to see share one mark for each column of pixels.
"use strict";

const AXIS_HEIGHT = 22;
const LANE_HEIGHT = report.run ? 44 : 24;
const NARROWEST_BAR = 3;
const NARROWEST_LABEL = 64;
const SHORTEST_VIEW_NS = 10;
/** The timeline is printed as one picture, as wide as a sheet. Browsers limit its height. */
const MOST_PRINTED_LANES = 300;

class TimelineCanvas {
  /** @param {(task: number) => number} seriesOf */
  constructor(seriesOf) {
    this.seriesOf = seriesOf;
    /** The time in view. */
    this.from = 0;
    this.span = tracks.length;
    /** The tasks to outline. @type {Maybe[]} */
    this.marked = [];
    /** The idle time to shade. @type {Gap | null} */
    this.gap = null;
    /** How far the lanes are scrolled. */
    this.top = 0;
    this.isPrinting = false;
    /** Where the tasks begin and end across the canvas, to the right of the lanes' names. */
    this.left = 0;
    this.right = 1;
    this.isDrawPending = false;

    this.canvas = element("canvas");
    this.context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    // The canvas stays put while a box as tall as all the lanes scrolls.
    const style = `height: ${AXIS_HEIGHT + tracks.laneCount * LANE_HEIGHT}px`;
    this.element = element("div", { class: "lanes" }, element("div", { style }, this.canvas));
    this.element.addEventListener("scroll", () => this.redraw());
    new ResizeObserver(() => this.draw()).observe(this.element);
    this.colors = TimelineCanvas.themeColors();
    onThemeChange(() => {
      this.colors = TimelineCanvas.themeColors();
      this.redraw();
    });
    onPrint((isPrinting) => {
      this.isPrinting = isPrinting;
      this.colors = TimelineCanvas.themeColors();
      this.draw();
    });
  }

  static themeColors() {
    const [card, line, muted, text, idle, label] =
      ["card", "line", "muted", "text", "bad", "on-series"].map((name) => resolveColor(`var(--${name})`));
    const series = Array.from({ length: OTHER_SERIES + 1 }, (_, position) => resolveColor(seriesColor(position)));
    return { card, line, muted, text, idle, label, series };
  }

  get nsPerPixel() {
    return this.span / (this.right - this.left);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.from + (x - this.left) * this.nsPerPixel;
  }

  /** @param {number} time */
  xOf(time) {
    return clamp(this.left + (time - this.from) / this.nsPerPixel, this.left, this.right);
  }

  /** @param {number} y */
  laneAt(y) {
    return Math.floor((y + this.top - AXIS_HEIGHT) / LANE_HEIGHT);
  }

  /** @param {number} lane */
  yOf(lane) {
    return AXIS_HEIGHT + lane * LANE_HEIGHT - Math.round(this.top);
  }

  /** @param {number} x @param {number} y @returns {Maybe} */
  taskAt(x, y) {
    const lane = this.laneAt(y);
    if (x < this.left || y < AXIS_HEIGHT || lane >= tracks.laneCount) return null;
    const task = tracks.nearest(lane, this.timeAt(x));
    return tracks.distance(task, this.timeAt(x)) <= NARROWEST_BAR * this.nsPerPixel ? task : null;
  }

  redraw() {
    if (this.isDrawPending) return;
    this.isDrawPending = true;
    requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.isDrawPending = false;
    const { canvas, context } = this;
    const [width, height, scale] = this.isPrinting
      ? [PRINTED_WIDTH, AXIS_HEIGHT + Math.min(tracks.laneCount, MOST_PRINTED_LANES) * LANE_HEIGHT, 2]
      : [this.element.clientWidth, this.element.clientHeight, devicePixelRatio];
    this.top = this.isPrinting ? 0 : this.element.scrollTop;
    canvas.style.height = `${height}px`;
    canvas.width = Math.round(width * scale);
    canvas.height = Math.round(height * scale);
    context.scale(scale, scale);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    this.left = report.run ? 0 : Math.round(Math.min(140, width / 3));
    this.right = width;

    const ticks = this.ticks();
    for (const { x } of ticks) this.box(this.colors.line, x, 0, 1, height);
    if (this.gap) this.shade(this.gap, height);
    const last = Math.min(this.laneAt(height), tracks.laneCount - 1);
    for (let lane = this.laneAt(AXIS_HEIGHT); lane <= last; lane++) this.drawLane(lane);
    for (const task of this.marked) if (task !== null) this.outline(task);
    this.box(this.colors.card, 0, 0, width, AXIS_HEIGHT);
    for (const { x, label } of ticks) {
      this.box(this.colors.line, x, 4, 1, AXIS_HEIGHT - 4);
      if (x + 4 + context.measureText(label).width <= width) this.text(this.colors.muted, label, x + 4, 11, width);
    }
  }

  ticks() {
    const step = Math.max(1, roundStep(80 * this.nsPerPixel));
    const first = Math.ceil(this.from / step);
    const end = this.from + this.span;
    return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, tick) => {
      const time = (first + tick) * step;
      return { x: Math.round(this.xOf(time)), label: formatMoment(time / 1000, step / 1000, end / 1000) };
    });
  }

  /** @param {number} lane */
  drawLane(lane) {
    const y = this.yOf(lane);
    if (tracks.lanes.depth[lane] === 0) {
      this.box(this.colors.line, 0, y, this.right, 1);
      if (this.left) this.text(this.colors.muted, tracks.laneName(lane), 2, y + LANE_HEIGHT / 2, this.left - 6);
    }
    const end = lowerBound(tracks.start, this.from + this.span, tracks.first[lane], tracks.first[lane + 1]);
    const wide = NARROWEST_BAR * this.nsPerPixel;
    for (let task = tracks.firstFrom(lane, this.from); task < end; ) {
      if (tracks.duration(task) >= wide) this.drawBar(task++, y);
      else task = this.drawColumn(task, end, y);
    }
  }

  /** @param {number} task @param {number} y */
  drawBar(task, y) {
    const x = Math.round(this.xOf(tracks.start[task]));
    const width = Math.max(0, Math.round(this.xOf(tracks.end[task])) - x - 1);
    this.box(this.colors.series[this.seriesOf(task)], x, y + 3, width, LANE_HEIGHT - 5);
    if (width < NARROWEST_LABEL) return;
    const name = operatorText("name", tracks.operator[task]) ?? "unknown";
    this.text(this.colors.label, name, x + 4, y + LANE_HEIGHT / 2 + 1, width - 7);
  }

  /** Marks the narrow tasks that start in the same column as `first`, and returns the task after them. The
   * longest gives the colour, which is paler where the lane is mostly idle.
   * @param {number} first @param {number} end @param {number} y */
  drawColumn(first, end, y) {
    const { start, end: finish } = tracks;
    const x = Math.floor(this.xOf(start[first]));
    const limit = this.timeAt(x + 1);
    const wide = NARROWEST_BAR * this.nsPerPixel;
    let [longest, most, busy, task] = [first, 0, 0, first];
    do {
      const duration = finish[task] - start[task];
      if (duration >= wide) break;
      if (duration > most) [longest, most] = [task, duration];
      busy += duration;
    } while (++task < end && start[task] < limit);
    const width = Math.max(1, Math.round(this.xOf(finish[task - 1])) - x);
    this.context.globalAlpha = Math.min(1, 0.45 + (0.55 * busy) / this.nsPerPixel);
    this.box(this.colors.series[this.seriesOf(longest)], x, y + 3, width, LANE_HEIGHT - 5);
    this.context.globalAlpha = 1;
    return task;
  }

  /** @param {Gap} gap @param {number} height */
  shade({ start_us: start, duration_us: duration }, height) {
    const x = this.xOf(start * 1000);
    this.context.globalAlpha = 0.2;
    this.box(this.colors.idle, x, 0, this.xOf((start + duration) * 1000) - x, height);
    this.context.globalAlpha = 1;
  }

  /** @param {number} task */
  outline(task) {
    if (tracks.end[task] < this.from || tracks.start[task] > this.from + this.span) return;
    const x = Math.round(this.xOf(tracks.start[task]));
    const width = Math.max(2, Math.round(this.xOf(tracks.end[task])) - x - 1);
    this.context.strokeStyle = this.colors.text;
    this.context.lineWidth = 2;
    this.context.strokeRect(x, this.yOf(tracks.laneOf(task)) + 2, width, LANE_HEIGHT - 3);
  }

  /** @param {string} color @param {number} x @param {number} y @param {number} width @param {number} height */
  box(color, x, y, width, height) {
    this.context.fillStyle = color;
    this.context.fillRect(x, y, width, height);
  }

  /** Keeps the end of a text that is too long, since names tend to begin alike.
   * @param {string} color @param {string} text @param {number} x @param {number} y @param {number} room */
  text(color, text, x, y, room) {
    let shown = text.slice(-Math.ceil(room / 3));
    while (shown.length > 2 && this.context.measureText(shown).width > room) {
      shown = `…${shown.slice(1 + Math.ceil(shown.length / 16))}`;
    }
    this.context.fillStyle = color;
    this.context.fillText(shown, x, y);
  }
}
