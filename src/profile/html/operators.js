// The table of operators, its search, and the details of each.
"use strict";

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

/** @param {number} operator @param {Finding | null} finding the one that the table is restricted to */
function operatorDetails(operator, finding) {
  const [cause, nodes] = [report.operators.cause[operator], report.operators.nodes[operator]];
  const sources = operatorText("sources", operator);
  const task = (finding && worstTaskOf(finding, operator)) ?? tracks.longestOf(operator);
  const gap = (finding && gapsOf(finding).find((cited) => cited[1] === task)?.[0]) ?? null;
  return stack(
    facts([
      ["Name", operatorText("name", operator)],
      !!gap && ["Idle before it", gapText(gap)],
      !!cause && ["Why it is dynamic", cause],
      !!nodes && ["Nodes of the model", nodes],
      !!sources && sources !== nodes && ["Made from", sources],
      ["Inputs", tensorLines("input", operator)],
      ["Outputs", tensorLines("output", operator)],
      ...(report.run ? stepFacts(operatorStep(operator)) : captureFacts(operator)),
    ]),
    task !== null && element("p", {}, timelineLink(task, gap)));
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

/** "3 operators, 1.20 ms, 12.5% of the summed time" @param {Uint32Array} operators */
function describeOperators(operators) {
  const time = sumOfKnown(operators, (operator) => operatorMicroseconds("total_ns", operator));
  const share = formatShare(ratio(time, report.total_us));
  const count = counted(operators.length, report.run ? "step" : "operator");
  return [count, formatTime(time), share && `${share} of the summed time`].filter(Boolean).join(", ");
}

class OperatorTable {
  constructor() {
    /** The one whose operators alone are shown. @type {Finding | null} */
    this.finding = null;
    this.table = new PagedTable({
      label: "Operators",
      rows: operatorCount,
      pageSize: 20,
      columns: operatorColumns(),
      sortedBy: report.total_us === null ? undefined : "Time",
      details: (operator) => operatorDetails(operator, this.finding),
    });
    this.search = searchBox("Search names, types, states, shapes", () => this.filter());
    this.chip = button("", () => {
      this.restrictTo(null);
      this.search.focus();
    }, { hidden: "", title: "Show all operators" });
    this.totals = element("p", { class: "totals", hidden: "" });
    this.element = operatorCount
      ? stack(element("div", { class: "toolbar" }, this.search, this.chip), this.totals, this.table.element)
      : note("This profile has no operators.");
  }

  /** @param {Finding} finding */
  showFinding(finding) {
    jump(() => {
      this.restrictTo(finding);
      byId("operators").scrollIntoView();
      this.chip.focus();
    });
  }

  /** @param {number} operator */
  showOperator(operator) {
    jump(() => {
      if (this.table.matchOf(operator) === Match.NONE) this.restrictTo(null);
      this.table.reveal(operator);
    });
  }

  /** @param {Finding | null} finding */
  restrictTo(finding) {
    this.finding = finding;
    this.search.value = "";
    this.filter();
  }

  filter() {
    const matchers = searchWords(this.search.value).map(operatorMatcher);
    if (this.finding) {
      const chosen = new Set(this.finding.operators);
      matchers.push((operator) => (chosen.has(operator) ? Match.WHOLE : Match.NONE));
    }
    this.table.filter(matchingAll(matchers));
    this.describeFilter();
  }

  describeFilter() {
    const { finding } = this;
    const query = this.search.value.trim();
    this.chip.hidden = !finding;
    this.chip.textContent = finding && `Only: ${finding.title} ×`;
    this.totals.hidden = !finding && !query;
    if (this.totals.hidden) return;
    const subject = [finding?.title, query && `“${query}”`].filter(Boolean).join(", ");
    const totals =
      searchTotals(searchWords(query), this.table.shown, (row) => operatorText("type", row), describeOperators);
    this.totals.textContent = `${subject}: ${totals}`;
  }

  /** @returns {() => void} what brings back the table as it is now */
  remember() {
    const [finding, query, restoreRows] = [this.finding, this.search.value, this.table.remember()];
    return () => {
      this.finding = finding;
      this.search.value = query;
      restoreRows();
      this.describeFilter();
    };
  }
}
