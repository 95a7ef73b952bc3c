// The table of operators, its search, and the details of each.
"use strict";

/** @type {TextField[]} */
const SEARCHED_FIELDS = ["name", "type", "core", "sources", "input_shapes"];

/** @param {number} operator */
function stateLabel(operator) {
  const state = operatorState(operator);
  if (state === "unknown") return null;
  return state === "dynamic" ? element("span", { class: "bad" }, state) : state;
}

/** @param {number} operator */
function operatorLink(operator) {
  return link(operatorText("name", operator), () => operatorTable.showOperator(operator));
}

/** A line for each tensor. @param {"input" | "output"} side @param {number} operator */
function tensorLines(side, operator) {
  const [shapes, types, formats] = /** @type {const} */ (["shapes", "types", "formats"]).map((part) =>
    operatorText(`${side}_${part}`, operator)?.split(";") ?? []);
  const length = Math.max(shapes.length, types.length, formats.length);
  const lines = Array.from({ length }, (_, tensor) =>
    [types[tensor], formatShapes(shapes[tensor] ?? null), formats[tensor]].filter(Boolean).join(" "));
  return lines.join("\n") || null;
}

/** @param {Step} step @returns {[string, Content][]} */
function stepFacts(step) {
  return [
    ["10th to 90th percentile", `${formatTime(step.p10_us)} to ${formatTime(step.p90_us)}`],
    ["Work", formatFlops(step.flops)],
    ["Read and written", formatBytes(step.bytes)],
    ["Live memory", formatBytes(step.live_bytes)],
  ];
}

/** @param {number} operator @returns {[string, Content][]} */
function captureFacts(operator) {
  const varied = report.operators.shapes_varied[operator];
  const mixBlocks = report.operators.mix_blocks[operator];
  return [
    ["Shortest task", formatTime(operatorMicroseconds("min_ns", operator))],
    ["Shapes varied", varied === null ? null : varied ? "yes; those above are of the longest task" : "no"],
    ["Mix blocks", formatCount(mixBlocks)],
  ];
}

/** @param {number} operator */
function operatorDetails(operator) {
  const [cause, nodes] = [report.operators.cause[operator], report.operators.nodes[operator]];
  const sources = operatorText("sources", operator);
  const task = tracks.longestOf(operator);
  return stack(
    facts([
      ["Name", operatorText("name", operator)],
      !!cause && ["Why it is dynamic", cause],
      !!nodes && ["Nodes of the model", nodes],
      !!sources && sources !== nodes && ["Made from", sources],
      ["Inputs", tensorLines("input", operator)],
      ["Outputs", tensorLines("output", operator)],
      ...(report.run ? stepFacts(operatorStep(operator)) : captureFacts(operator)),
    ]),
    task !== null && element("p", {}, link("Show on the timeline", () => timeline?.showTask(task))));
}

/** @returns {Column[]} */
function operatorColumns() {
  /** @param {string} title @param {Parameters<typeof operatorMicroseconds>[0]} field */
  const time = (title, field) => numberColumn(title, (row) => operatorMicroseconds(field, row), formatTime);
  /** @param {number} row */
  const share = (row) => ratio(operatorMicroseconds("total_ns", row), report.total_us);
  /** @param {number} row */
  const series = (row) => typePalette.of(operatorText("type", row));
  /** @type {Column[]} */
  const common = [
    { title: "Name", value: (row) => operatorText("name", row) },
    time("Time", "total_ns"),
    { title: "Share", numeric: true, value: share, cell: (row) => shareBar(share(row), series(row)) },
    { title: "Type", value: (row) => operatorText("type", row) },
    { title: "State", value: operatorState, cell: stateLabel },
  ];
  return common.concat(report.run ? [
    numberColumn("Of peak", (row) => operatorStep(row).share_of_peak, formatShare),
    numberColumn("Work", (row) => operatorStep(row).flops, formatFlops),
    numberColumn("Bytes", (row) => operatorStep(row).bytes, formatBytes),
    { title: "Kernel", value: (row) => operatorStep(row).kernel },
  ] : [
    numberColumn("Tasks", (row) => report.operators.tasks[row], formatCount),
    time("Median", "median_ns"),
    time("Longest", "max_ns"),
    numberColumn("Blocks", (row) => report.operators.blocks[row], formatCount),
    { title: "Core", value: (row) => operatorText("core", row) },
  ]);
}

/** Each distinct text is searched once, however many operators have it.
 * @param {string} word @param {string[]} lowerTexts @returns {(operator: number) => boolean} */
function operatorsWith(word, lowerTexts) {
  const hits = lowerTexts.map((text) => text.includes(word));
  const columns = SEARCHED_FIELDS.map((field) => report.operators[field]);
  return (operator) => columns.some((column) => hits[column[operator]]) || operatorState(operator) === word ||
    (!!report.run && operatorStep(operator).kernel.toLowerCase().includes(word));
}

class OperatorTable {
  constructor() {
    /** @type {string[] | undefined} */
    this.lowerTexts = undefined;
    /** @type {string[]} */
    this.words = [];
    /** The operators of the chosen finding. @type {Set<number> | null} */
    this.chosen = null;
    this.table = new PagedTable({
      label: "Operators",
      rows: operatorCount,
      pageSize: 20,
      columns: operatorColumns(),
      sortedBy: report.total_us === null ? undefined : "Time",
      details: operatorDetails,
    });
    this.search = searchBox("Search names, types, states, shapes", (words) => {
      this.words = words;
      this.filter();
    });
    this.chip = button("", () => {
      this.restrictTo(null);
      this.search.focus();
    }, { hidden: "", title: "Show all operators" });
    this.element = operatorCount
      ? stack(element("div", { class: "toolbar" }, this.search, this.chip), this.table.element)
      : note("This profile has no operators.");
  }

  /** @param {Finding} finding */
  showFinding(finding) {
    this.restrictTo(finding);
    byId("operators").scrollIntoView();
    this.chip.focus();
  }

  /** @param {number} operator */
  showOperator(operator) {
    if (!this.table.keeps(operator)) this.restrictTo(null);
    this.table.reveal(operator);
  }

  /** @param {Finding | null} finding */
  restrictTo(finding) {
    this.chosen = finding && new Set(finding.operators);
    this.chip.hidden = !finding;
    this.chip.textContent = finding && `Only: ${finding.title} ×`;
    this.search.value = "";
    this.words = [];
    this.filter();
  }

  filter() {
    const lowerTexts = (this.lowerTexts ??= report.texts.map((text) => text?.toLowerCase() ?? ""));
    const tests = this.words.map((word) => operatorsWith(word, lowerTexts));
    const chosen = this.chosen;
    this.table.filter((operator) => (!chosen || chosen.has(operator)) && tests.every((test) => test(operator)));
  }
}
