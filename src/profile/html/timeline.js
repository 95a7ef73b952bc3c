// The timeline's state: the time in view, the cursor, the colours, and the details of a task.
"use strict";

/** @type {Record<string, {palette: Palette, nameOf: (task: number) => string | null}>} */
const COLORINGS = {
  type: { palette: typePalette, nameOf: (task) => operatorText("type", tracks.operator[task]) },
  core: { palette: corePalette, nameOf: (task) => report.texts[tracks.core[task]] },
  state: { palette: statePalette, nameOf: (task) => operatorState(tracks.operator[task]) },
};

/** @param {number} task */
function taskDetails(task) {
  const operator = tracks.operator[task];
  return [
    element("p", {}, operatorLink(operator)),
    factLine([
      ["Duration", formatTime(tracks.duration(task) / 1000)],
      ["Start", formatMoment(tracks.start[task] / 1000, Math.max(tracks.duration(task) / 1e5, 0.001))],
      ["Type", operatorText("type", operator)],
      ["State", stateLabel(operator)],
      ["Core", report.texts[tracks.core[task]]],
      ["Lane", tracks.laneName(tracks.laneOf(task))],
      ["Inputs", formatShapes(report.texts[tracks.inputShapes[task]])],
    ]),
  ];
}

/** "5.00 ms, starting at 1.234 ms" @param {Gap} gap */
function gapText(gap) {
  return `${formatTime(gap.duration_us)}, starting at ${formatMoment(gap.start_us, 1)}`;
}

/** @param {number} task @param {Gap | null} gap one that the task ends, to be shown in its place */
function timelineLink(task, gap) {
  return jumpLink("Show on the timeline", () => timeline?.showTask(task, gap));
}

function timelineCaveat() {
  if (report.run) return note("Each step lasts its median, and they lie end to end.");
  const missing = report.tasks - tracks.count;
  return missing > 0 && note(`Not shown: ${counted(missing, "task")} without a start time or a duration.`);
}

class Timeline {
  constructor() {
    /** The task that was chosen, and the one under the pointer. @type {Maybe} */
    this.cursor = null;
    /** @type {Maybe} */
    this.hovered = null;
    this.coloring = COLORINGS.type;
    this.view = new TimelineCanvas((task) => this.coloring.palette.of(this.coloring.nameOf(task)));
    fill(this.view.element,
      { tabindex: 0, role: "application", "aria-label": "Tasks over time", "aria-describedby": "timeline-keys" }, []);
    this.range = element("output", { class: "muted", "aria-label": "Time in view" });
    this.readout = element("div", { class: "readout", "aria-live": "polite" });
    this.legend = element("div", {}, legend(this.coloring.palette));
    this.element = stack(
      timelineCaveat(),
      element("div", { class: "toolbar" }, ...timelineButtons(this), this.coloringChoice(), this.range),
      this.view.element,
      tracks.laneCount > MOST_PRINTED_LANES &&
        printedNote(`These are the first ${MOST_PRINTED_LANES} of ${counted(tracks.laneCount, "lane")}.`),
      this.legend, this.readout, timelineHelp());
    listenToPointer(this);
    listenToWheel(this);
    listenToKeys(this);
    this.showAll();
    this.select(null);
  }

  coloringChoice() {
    const options = Object.keys(COLORINGS).map((name) => element("option", { value: name }, `Colour by ${name}`));
    const choice = element("select", { "aria-label": "Colour by" }, ...options);
    choice.addEventListener("change", () => {
      this.coloring = COLORINGS[choice.value];
      this.legend.replaceChildren(legend(this.coloring.palette));
      this.view.redraw();
    });
    return choice;
  }

  /** @param {number} span */
  static allowedSpan(span) {
    return Math.min(Math.max(span, SHORTEST_VIEW_NS), tracks.length);
  }

  /** @param {number} from @param {number} span */
  setView(from, span) {
    const { view } = this;
    view.span = Timeline.allowedSpan(span);
    view.from = clamp(from, 0, tracks.length - view.span);
    const start = view.from ? `, from ${formatMoment(view.from / 1000, view.span / 1e5)}` : "";
    this.range.value = `${formatTime(view.span / 1000)} of ${formatTime(tracks.length / 1000)}${start}`;
    view.redraw();
  }

  showAll() {
    this.setView(0, tracks.length);
  }

  /** The cursor if it is in view, or else the middle of the view. */
  focusTime() {
    const { from, span } = this.view;
    const time = this.cursor === null ? -1 : tracks.middle(this.cursor);
    return time >= from && time <= from + span ? time : from + span / 2;
  }

  /** @param {number} factor @param {number} anchor the time that stays where it is */
  zoom(factor, anchor = this.focusTime()) {
    const { from, span } = this.view;
    const newSpan = Timeline.allowedSpan(span / factor);
    this.setView(anchor - ((anchor - from) * newSpan) / span, newSpan);
  }

  /** @param {number} widths */
  pan(widths) {
    this.setView(this.view.from + widths * this.view.span, this.view.span);
  }

  /** @param {Maybe} task */
  hover(task) {
    if (task === this.hovered) return;
    this.hovered = task;
    this.showMarks();
  }

  /** @param {Maybe} task @param {Gap | null} gap one before the task, to be marked with it */
  select(task, gap = null) {
    this.cursor = task;
    this.view.gap = gap;
    this.hovered = null;
    this.showMarks();
  }

  showMarks() {
    const task = this.hovered ?? this.cursor;
    const hint = "Point at a task, or choose one with a click or the arrow keys.";
    this.readout.replaceChildren(...(task === null ? [element("p", { class: "muted hint" }, hint)] : taskDetails(task)));
    const { gap } = this.view;
    if (gap && task === this.cursor) this.readout.prepend(element("p", {}, `Idle for ${gapText(gap)}, before:`));
    this.view.marked = [this.cursor, this.hovered];
    this.view.redraw();
  }

  /** Selects a task and brings it into view. @param {number} task */
  moveTo(task) {
    const { from, span, element: lanes } = this.view;
    if (tracks.end[task] <= from || tracks.start[task] >= from + span) this.setView(tracks.middle(task) - span / 2, span);
    const top = tracks.laneOf(task) * LANE_HEIGHT;
    lanes.scrollTop = clamp(lanes.scrollTop, top + LANE_HEIGHT + AXIS_HEIGHT - lanes.clientHeight, top);
    this.select(task);
  }

  /** Without a cursor, a step goes to the first task in view. @param {number} steps */
  moveAlong(steps) {
    const lane = this.cursor === null ? this.view.laneAt(AXIS_HEIGHT) : tracks.laneOf(this.cursor);
    const task = this.cursor === null && Number.isFinite(steps)
      ? tracks.firstFrom(lane, this.view.from)
      : (this.cursor ?? 0) + steps;
    this.moveTo(clamp(task, tracks.first[lane], tracks.first[lane + 1] - 1));
  }

  /** @param {number} steps */
  moveAcross(steps) {
    if (this.cursor === null) return this.moveAlong(0);
    const lane = clamp(tracks.laneOf(this.cursor) + steps, 0, tracks.laneCount - 1);
    this.moveTo(tracks.nearest(lane, tracks.middle(this.cursor)));
  }

  fitCursor() {
    if (this.cursor === null) return;
    const span = Timeline.allowedSpan(tracks.duration(this.cursor) * 4);
    this.setView(tracks.middle(this.cursor) - span / 2, span);
  }

  openCursor() {
    if (this.cursor !== null) operatorTable.showOperator(tracks.operator[this.cursor]);
  }

  /** @param {number} task @param {Gap | null} gap */
  showTask(task, gap) {
    jump(() => {
      this.moveTo(task);
      this.fitCursor();
      if (gap) this.setView((gap.start_us - gap.duration_us / 2) * 1000, gap.duration_us * 2000);
      this.select(task, gap);
      byId("timeline").scrollIntoView();
      this.view.element.focus();
    });
  }

  /** @returns {() => void} what brings back the timeline as it is now */
  remember() {
    const { cursor, view: { from, span, gap, element: { scrollTop } } } = this;
    return () => {
      this.setView(from, span);
      this.view.element.scrollTop = scrollTop;
      this.select(cursor, gap);
    };
  }
}
