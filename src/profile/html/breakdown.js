// Time by type, by core, and static against dynamic.
"use strict";

/** Without durations, the shares are of the number of tasks.
 * @param {string} title @param {Total[]} totals @param {Palette} palette */
function totalsTable(title, totals, palette) {
  const isTimed = report.total_us !== null;
  /** @param {number} row */
  const share = (row) =>
    isTimed ? ratio(totals[row].total_us, report.total_us) : ratio(totals[row].tasks, report.tasks);
  /** @param {number} row */
  const series = (row) => palette.of(totals[row].name);
  return new PagedTable({
    label: `By ${title.toLowerCase()}`,
    rows: totals.length,
    pageSize: 10,
    columns: [
      { title, value: (row) => totals[row].name, cell: (row) => withSwatch(totals[row].name, series(row)) },
      numberColumn("Tasks", (row) => totals[row].tasks, formatCount),
      numberColumn("Time", (row) => totals[row].total_us, formatTime),
      {
        title: isTimed ? "Share" : "Of tasks",
        numeric: true,
        value: share,
        cell: (row) => shareBar(share(row), series(row)),
      },
    ],
  }).element;
}

function breakdownSection() {
  if (!report.tasks) return note("This profile has no tasks.");
  const states = STATES.filter((state) => report.states[state]).map((state) => ({
    name: state === "unknown" ? null : state,
    tasks: report.states[state],
    total_us: report.state_us[state],
  }));
  return element("div", { class: "pair" },
    totalsTable("Type", report.types, typePalette),
    stack(totalsTable("Core", report.cores, corePalette), totalsTable("Shape state", states, statePalette)));
}
