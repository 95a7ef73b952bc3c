// Which operators a word of a search finds. Whatever the page shows of one can be searched for as it is shown.
"use strict";

/** @type {TextField[]} */
const NAMING_FIELDS = ["name", "type", "core"];
/** @type {TextField[]} */
const DESCRIBING_FIELDS = ["sources", "input_shapes", "output_shapes", "input_types", "output_types", "input_formats",
  "output_formats"];

/** A list of shapes is also found as the page and the CSV spell it. @param {string | null} text */
function withBracketedShapes(text) {
  return text !== null && /^[-\d?,;]*$/.test(text) ? `${text} [${text.replaceAll(";", "];[")}]` : text;
}

/** Each distinct text is searched once, however many operators have it.
 * @param {string} word @returns {(operator: number) => number} */
function operatorMatcher(word) {
  const matches = report.texts.map((text) => matchOf(text, word) || matchOf(withBracketedShapes(text), word));
  const best = new Uint8Array(operatorCount);
  /** @param {number} operator @param {number} match @param {number} most */
  const raise = (operator, match, most) => (best[operator] = Math.max(best[operator], Math.min(match, most)));
  for (let operator = 0; operator < operatorCount; operator++) {
    for (const field of NAMING_FIELDS) raise(operator, matches[report.operators[field][operator]], Match.WHOLE);
    for (const field of DESCRIBING_FIELDS) {
      raise(operator, matches[report.operators[field][operator]], Match.START_OF_A_WORD);
    }
    raise(operator, matchOf(report.operators.nodes[operator], word), Match.START_OF_A_WORD);
    if (report.run) raise(operator, matchOf(operatorStep(operator).kernel, word), Match.WHOLE);
    if (operatorState(operator) === word) best[operator] = Match.WHOLE;
  }
  // The timeline shows the shapes of every task, and not only those of an operator's longest.
  tracks.inputShapes.forEach((text, task) => raise(tracks.operator[task], matches[text], Match.START_OF_A_WORD));
  return (operator) => best[operator];
}
