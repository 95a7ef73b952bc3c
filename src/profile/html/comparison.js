// What changed since an earlier profile.
"use strict";

/** @param {Maybe} difference in microseconds */
function signedTime(difference) {
  if (!difference) return formatTime(difference);
  const [sign, tone] = difference > 0 ? ["+", "bad"] : ["−", "good"];
  return element("span", { class: tone }, `${sign}${formatTime(Math.abs(difference))}`);
}

/** An operator that did not run took no time, which is not the same as an unknown time. @param {Change} change */
function changeOfTime(change) {
  const before = change.before_tasks ? change.before_us : 0;
  const after = change.after_tasks ? change.after_us : 0;
  return before === null || after === null ? null : after - before;
}

/** @param {Change[]} changes */
function changeTable(changes) {
  /** @param {string} title @param {"before" | "after"} side @returns {Column} */
  const timeColumn = (title, side) => ({
    title,
    numeric: true,
    value: (row) => changes[row][`${side}_us`],
    cell: (row) => (changes[row][`${side}_tasks`] ? formatTime(changes[row][`${side}_us`]) : "–"),
  });
  const table = new PagedTable({
    label: "Changes",
    rows: changes.length,
    pageSize: 10,
    columns: [
      { title: "Operator", value: (row) => changes[row].name },
      { title: "Type", value: (row) => changes[row].type },
      { title: "Change", value: (row) => changes[row].kind },
      {
        title: "Tasks",
        numeric: true,
        value: (row) => changes[row].after_tasks,
        cell: (row) => `${formatCount(changes[row].before_tasks)} to ${formatCount(changes[row].after_tasks)}`,
      },
      timeColumn("Before", "before"),
      timeColumn("After", "after"),
      numberColumn("Difference", (row) => changeOfTime(changes[row]), signedTime),
    ],
  });
  const search = searchBox("Search changes", (words) => table.filter((row) => {
    const { name, type, kind } = changes[row];
    const text = [name, type, kind].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  }));
  return stack(element("div", { class: "toolbar" }, search), table.element);
}

/** @param {Comparison} comparison */
function comparisonSection({ title, tasks, total_us: before, unchanged, changes }) {
  const after = report.total_us;
  const factor = ratio(after, before);
  const kinds = ["slower", "faster", "appeared", "went"].map((kind) =>
    `${formatCount(changes.filter((change) => change.kind === kind).length)} ${kind}`);
  return stack(
    note(`Against ${title}: ${kinds.join(", ")}, ${formatCount(unchanged)} unchanged.`),
    figures([
      ["Before", formatTime(before), counted(tasks, "task")],
      ["After", formatTime(after), counted(report.tasks, "task")],
      ["Difference", signedTime(before === null || after === null ? null : after - before),
        factor === null ? "" : `${formatNumber(factor)} times as long`],
    ]),
    changes.length > 0 && changeTable(changes));
}
