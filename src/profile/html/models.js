// Puts together the page that compares two models, from what jobs/comparison.cpp writes.
"use strict";

/**
 * @typedef {{name: string, other_name: string, error: number | string, largest_error: number | string,
 *   cosine: number, changed_classes: Maybe}} ComparedOutput
 * @typedef {{index: number, layer: string} | null} Place
 * @type {{first: string, second: string, figures: [string, string, string][], agree: boolean, tolerance: number,
 *   samples: number, traced_runs: number, unmatched_values: number, outputs: ComparedOutput[],
 *   values: ComparedValue[], first_to_part: Place, worst_layer: Place}}
 */
const models = JSON.parse(byId("data").textContent ?? "");

/** @param {(ComparedOutput | ComparedValue)[]} rows @returns {Column[]} */
function differenceColumns(rows) {
  return [
    numberColumn("Error", (row) => Number(rows[row].error), (error) => formatError(error ?? 0)),
    numberColumn("Largest", (row) => Number(rows[row].largest_error), (error) => formatNumber(error ?? 0)),
    numberColumn("Cosine", (row) => rows[row].cosine, (cosine) => cosine?.toFixed(5) ?? null),
  ];
}

/** @param {Spread} range */
function formatRange({ low, high }) {
  return `${formatNumber(low)} to ${formatNumber(high)}`;
}

/** @param {ComparedValue} value */
function rangeDetails(value) {
  return stack(spreadChart(value), facts([
    [models.first, withSwatch(`${value.name}: ${formatRange(value.ranges[0])}`, 0)],
    [models.second, withSwatch(`${value.other_name}: ${formatRange(value.ranges[1])}${value.rescaled ? ", once rescaled" : ""}`, 1)],
  ]));
}

const valueTable = new PagedTable({
  label: "Values",
  rows: models.values.length,
  pageSize: 50,
  columns: [
    { title: "Layer", value: (row) => models.values[row].layer },
    numberColumn("#", (row) => row + 1, formatCount),
    { title: "Type", value: (row) => models.values[row].type },
    { title: "Shape", value: (row) => `[${models.values[row].shape.join(", ")}]` },
    { title: "Matched by", value: (row) => models.values[row].matched_by },
    ...differenceColumns(models.values),
    numberColumn("Added", (row) => Number(models.values[row].added_error), (error) => formatError(error ?? 0)),
  ],
  details: (row) => rangeDetails(models.values[row]),
});

/** @param {number} row */
function layerLink(row) {
  return link(models.values[row].layer, () => valueTable.reveal(row));
}

function modelsSummary() {
  const { first_to_part: first, worst_layer: worst } = models;
  const error = Math.max(...models.outputs.map((output) => Number(output.error)));
  const verdict = element("span", { class: models.agree ? "good" : "bad" }, models.agree ? "agree" : "differ");
  return stack(
    element("h1", {}, `${models.first} and ${models.second}`),
    figures([
      ["Outputs", verdict, `by ${formatError(error)}; the tolerance is ${formatError(models.tolerance)}`],
      ...models.figures,
    ]),
    facts([
      !!first && ["They first part at", layerLink(first.index)],
      !!worst && ["The most error is added by", layerLink(worst.index)],
    ]),
    note(`The outputs are from ${counted(models.samples, "sample")}, and the values inside from ${counted(models.traced_runs, "run")}. `,
      "An error is the root mean square of the difference, over that of the first model's value."));
}

function outputsTable() {
  const { outputs } = models;
  return new PagedTable({
    label: "Outputs",
    rows: outputs.length,
    pageSize: 10,
    columns: [
      { title: "Output", value: (row) => outputs[row].name },
      ...differenceColumns(outputs),
      numberColumn("Classes changed", (row) => outputs[row].changed_classes, (share) => formatShare(share) ?? ""),
    ],
  }).element;
}

function errorSection() {
  const { values } = models;
  return stack(
    element("ul", { class: "legend" },
      element("li", {}, withSwatch("Error so far", 0)),
      element("li", {}, withSwatch("Added by the layer itself, when both get the same inputs", 1))),
    stepChart({
      label: "Error along the network",
      steps: values,
      first: models.worst_layer?.index ?? 0,
      plot: (frame) => plotErrors(values, models.tolerance, frame),
      distance: Math.abs,
      title: (value) => layerLink(values.indexOf(value)),
      open: (value) => valueTable.reveal(values.indexOf(value)),
      describe: (value) => [["Type", value.type], ["Error", formatError(value.error)], ["Added", formatError(value.added_error)]],
    }));
}

function rangesSection() {
  const { values } = models;
  const rows = [...values.keys()].sort((a, b) => Number(values[b].added_error) - Number(values[a].added_error) || a - b);
  return stack(
    note("How often each number occurs, on a logarithmic scale."),
    element("div", { class: "pair" }, ...rows.slice(0, 4).map((row) => stack(
      element("h3", {}, layerLink(row), ` adds ${formatError(values[row].added_error)}`), rangeDetails(values[row])))));
}

document.title = `${models.first} and ${models.second} · Tercel`;
const hasValues = models.values.length > 0;
showSection("summary", modelsSummary());
showSection("outputs", outputsTable());
showSection("error", hasValues ? errorSection() : null);
showSection("ranges", hasValues ? rangesSection() : null);
showSection("values", hasValues ? valueTable.element : null);
