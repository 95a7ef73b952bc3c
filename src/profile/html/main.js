// Puts the page together.
"use strict";

followHistory();

const tracks = new Tracks(report.timeline);
const timeline = tracks.count ? new Timeline() : null;
const operatorTable = new OperatorTable();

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
