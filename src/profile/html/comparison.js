// What changed since an earlier profile.
"use strict";

/** @param {Maybe} difference in microseconds */
function signedTimeText(difference) {
  return difference ? `${difference > 0 ? "+" : "−"}${formatTime(Math.abs(difference))}` : formatTime(difference);
}

/** @param {Maybe} difference */
function signedTime(difference) {
  const text = signedTimeText(difference);
  return difference ? element("span", { class: difference > 0 ? "bad" : "good" }, text) : text;
}

/** An operator that did not run took no time, which is not the same as an unknown time. @param {Sides} change */
function changeOfTime(change) {
  const before = change.before_tasks ? change.before_us : 0;
  const after = change.after_tasks ? change.after_us : 0;
  return before === null || after === null ? null : after - before;
}

/** @param {Sides[]} changes @returns {Column[]} */
function timeColumns(changes) {
  /** @param {string} title @param {"before" | "after"} side @returns {Column} */
  const timeColumn = (title, side) => ({
    title,
    numeric: true,
    value: (row) => changes[row][`${side}_us`],
    cell: (row) => (changes[row][`${side}_tasks`] ? formatTime(changes[row][`${side}_us`]) : "–"),
  });
  return [
    timeColumn("Before", "before"),
    timeColumn("After", "after"),
    numberColumn("Difference", (row) => changeOfTime(changes[row]), signedTime),
  ];
}

/** @param {Sides[]} types */
function typeChangeTable(types) {
  return new PagedTable({
    label: "Difference by type",
    rows: types.length,
    pageSize: 10,
    columns: [{ title: "Type", value: (row) => types[row].name }, ...timeColumns(types)],
  }).element;
}

/** @param {Change[]} changes */
function changeTable(changes) {
  const table = new PagedTable({
    label: "Changes",
    rows: changes.length,
    pageSize: 10,
    columns: [
      { title: "Operator", value: (row) => changes[row].name },
      { title: "Type", value: (row) => changes[row].type },
      { title: "Change", value: (row) => changes[row].kind },
      {
        title: report.run ? "Steps" : "Tasks",
        numeric: true,
        value: (row) => changes[row].after_tasks,
        cell: (row) => `${formatCount(changes[row].before_tasks)} to ${formatCount(changes[row].after_tasks)}`,
      },
      ...timeColumns(changes),
    ],
    details: changes.some((change) => change.nodes.length > 1)
      ? (row) => facts([["Nodes of the model", changes[row].nodes.join("\n") || null]])
      : undefined,
  });
  /** @param {Uint32Array} rows */
  const describe = (rows) => {
    const difference = sumOfKnown(rows, (row) => changeOfTime(changes[row]));
    return `${counted(rows.length, "change")}${difference === null ? "" : `, ${signedTimeText(difference)}`}`;
  };
  const totals = element("p", { class: "totals", hidden: "" });
  const search = searchBox("Search changes", () => {
    const words = searchWords(search.value);
    table.filter(matchingAll(words.map((word) => (row) => {
      const { name, type, kind, nodes } = changes[row];
      return Math.max(...[name, type, kind, nodes.join("\n")].map((text) => matchOf(text, word)));
    })));
    totals.hidden = !words.length;
    const sums = searchTotals(words, table.shown, (row) => changes[row].type, describe);
    totals.textContent = `“${search.value.trim()}”: ${sums}`;
  });
  return stack(element("div", { class: "toolbar" }, search), totals, table.element);
}

/** "before.db (model.onnx)" @param {string | null} path @param {string} title */
function profileLabel(path, title) {
  if (path === null) return title;
  return path.includes(title) ? path : `${path} (${title})`;
}

/** @param {Comparison} comparison */
function comparisonSection(comparison) {
  const { total_us: before, after_us: after, types, changes } = comparison;
  const factor = ratio(after, before);
  const kinds = ["slower", "faster", "appeared", "went"].map((kind) =>
    `${formatCount(changes.filter((change) => change.kind === kind).length)} ${kind}`);
  return stack(
    figures([
      ["Before", formatTime(before),
        `${counted(comparison.tasks, TASK_NOUN)} in ${profileLabel(comparison.before_path, comparison.title)}`],
      ["After", formatTime(after),
        `${counted(comparison.after_tasks, TASK_NOUN)} in ${profileLabel(comparison.after_path, report.source.title)}`],
      ["Difference", signedTime(before === null || after === null ? null : after - before),
        factor === null ? "" : `${formatNumber(factor)} times as long`],
    ]),
    types.length > 0 &&
      element("div", { class: "stack type-changes" }, element("h3", {}, "By type"), typeChangeTable(types)),
    element("h3", {}, "By operator"),
    note(`${kinds.join(", ")}, ${formatCount(comparison.unchanged)} unchanged.`,
      !!report.run && " Steps that share nodes of the model count as one."),
    changes.length > 0 && changeTable(changes));
}
