// Puts the page together.
"use strict";

followHistory();

const tracks = new Tracks(report.timeline);
const timeline = tracks.count ? new Timeline() : null;
const operatorTable = new OperatorTable();

/** A section that does not apply to this report is removed. @param {string} id @param {Node | null | undefined} content */
function showSection(id, content) {
  const section = byId(id);
  if (!content) return section.remove();
  section.append(content);
  document.querySelector("nav")?.append(element("a", { href: `#${id}` }, section.ariaLabel));
}

document.title = `${report.source.title} · Tercel`;
showSection("summary", summarySection());
showSection("findings", findingsSection());
showSection("model", report.model && modelSection(report.model));
showSection("comparison", report.comparison && comparisonSection(report.comparison));
showSection("breakdown", breakdownSection());
showSection("timeline", timeline?.element ?? note("This source records no task with both a start time and a duration."));
showSection("operators", operatorTable.element);
showSection("roofline", report.run && rooflineSection(report.run));
showSection("memory", report.run && memorySection());
