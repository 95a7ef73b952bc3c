// The title, the headline figures and the warnings.
"use strict";

function dynamicFigure() {
  if (report.states.unknown === report.tasks) return { value: null, remark: "no shape states recorded" };
  const share = report.states.dynamic ? ratio(report.state_us.dynamic, report.total_us) : null;
  const remarks = [];
  if (share !== null) remarks.push(`${formatShare(share)} of the time`);
  if (report.states.unknown) remarks.push(`${formatCount(report.states.unknown)} unknown`);
  const remark = remarks.join(", ") || `${formatCount(report.states.static)} static`;
  return { value: formatCount(report.states.dynamic), remark };
}

function captureFigures() {
  const { total_us: total, elapsed_us: elapsed, busy_us: busy } = report;
  const dynamic = dynamicFigure();
  const noStarts = "no start times recorded";
  const idle = elapsed === null || busy === null ? noStarts : `idle for ${formatTime(elapsed - busy)}`;
  return figures([
    ["Summed time", formatTime(total), total === null ? "no durations recorded" : "all tasks added up"],
    ["Elapsed time", formatTime(elapsed), elapsed === null ? noStarts : "first start to last end"],
    ["Busy", formatShare(ratio(busy, elapsed)), idle],
    ["Tasks", formatCount(report.tasks), `of ${counted(operatorCount, "operator")}`],
    ["Dynamic tasks", dynamic.value, dynamic.remark],
  ]);
}

/** @param {Run} run */
function runFigures(run) {
  const dynamic = dynamicFigure();
  return figures([
    ["One run", formatTime(run.median_us), `median of ${formatCount(run.runs)}, ${counted(run.threads, "thread")}`],
    ["Summed time", formatTime(report.total_us), "the steps' medians"],
    ["Steps", formatCount(report.tasks), `of ${counted(report.types.length, "type")}`],
    ["Dynamic steps", dynamic.value, dynamic.remark],
    ["Machine's peak", `${formatNumber(run.peak_gflops)} GFLOP/s`, `and ${formatNumber(run.peak_gbytes_per_second)} GB/s`],
  ]);
}

/** @param {string} title @param {string[]} lines @param {Attributes} attributes */
function foldedList(title, lines, attributes) {
  const list = element("details", attributes, element("summary", {}, title), bullets(lines));
  let wasOpen = list.open;
  onPrint((isPrinting) => ([wasOpen, list.open] = [list.open, isPrinting || wasOpen]));
  return list;
}

function summarySection() {
  const { source, warnings, run } = report;
  const origin = source.files.length > 1
    ? foldedList(`${source.kind}, ${counted(source.files.length, "file")}`, source.files, { class: "muted" })
    : note([source.kind, ...source.files.filter((file) => file !== source.title)].join(" · "));
  return stack(
    element("div", {}, element("h1", {}, source.title), origin),
    run ? runFigures(run) : captureFigures(),
    warnings.length > 0 && foldedList(counted(warnings.length, "warning"), warnings,
      { class: "warnings", ...(warnings.length <= 3 && { open: "" }) }));
}
