// The findings, and what the model adds to them.
"use strict";

/** @param {Finding} finding @returns {[Gap, number][]} its gaps, each with the task that ends it */
function gapsOf(finding) {
  const tasks = report.finding_tasks[report.findings.indexOf(finding)].after_gaps;
  return finding.gaps.map((gap, position) => [gap, tasks[position]]);
}

/** The task on the timeline that a finding blames most. @param {Finding} finding @param {number} operator */
function worstTaskOf(finding, operator) {
  return report.finding_tasks[report.findings.indexOf(finding)].worst[finding.operators.indexOf(operator)] ?? null;
}

/** @param {Finding} finding */
function evidenceList(finding) {
  const list = bullets(finding.evidence);
  gapsOf(finding).forEach(([gap, task], position) =>
    list.children[finding.evidence.length - finding.gaps.length + position].append(timelineLink(task, gap)));
  return list;
}

/** @param {Finding} finding */
function findingItem(finding) {
  const { at_stake_us: atStake, operators } = finding;
  const share = ratio(atStake, report.findings[0].at_stake_us);
  const show = () => operatorTable.showFinding(finding);
  return element("li", {},
    element("div", {},
      element("p", {}, element("strong", {}, formatTime(atStake)), element("span", { class: "muted" }, " at stake")),
      share !== null && bar(share, 1)),
    stack(
      element("h3", {}, finding.title),
      evidenceList(finding),
      element("p", {}, element("strong", {}, "Next: "), finding.next_step),
      operators.length > 0 && element("p", {}, jumpLink(`Show ${counted(operators.length, "operator")}`, show))));
}

function findingsSection() {
  if (report.findings.length) return element("ol", { class: "findings" }, ...report.findings.map(findingItem));
  return note(report.total_us === null
    ? "None. This source records no durations, which most findings need."
    : "Nothing stands out in what this profile records.");
}

/** @param {ModelMatch} model */
function modelSection({ matched, tercel_options: ours, atc_options: atc }) {
  // A run always matches its own model.
  if (report.run && matched === operatorCount && !ours && !atc) return null;
  /** @param {string} tool @param {string | null} options @returns {[string, Content] | false} */
  const pin = (tool, options) => !!options && [`To pin with ${tool}`, element("code", {}, options)];
  return stack(
    element("p", {}, `The model has ${formatCount(matched)} of the profile's ${counted(operatorCount, "operator")}.`),
    ours || atc
      ? facts([pin("tercel convert", ours), pin("atc", atc)])
      : note("No dynamic operator was traced to an input dimension, so there is nothing to pin."));
}
