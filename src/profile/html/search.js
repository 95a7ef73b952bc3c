// What the search boxes share: the words of a query, how well a text matches one, and the order that follows.
"use strict";

/** From the worst to the best. */
const Match = { NONE: 0, INSIDE_A_WORD: 1, START_OF_A_WORD: 2, WHOLE: 3 };

/** In lower case. A shape is one word, with or without spaces after its commas. @param {string} query */
function searchWords(query) {
  return query.toLowerCase().replace(/(?<=[\d?]),\s+(?=[-\d?]|$)/g, ",").split(/\s+/).filter(Boolean);
}

/** Whether a word or a number starts at a position, as "Cast" does in "aclnnCast" but not in "Broadcast".
 * @param {string} text @param {number} position */
function startsWord(text, position) {
  return position === 0 || !/^(\p{L}\p{Ll}|\p{Lu}\p{Lu}|\d\d)$/u.test(text.slice(position - 1, position + 1));
}

/** @param {string | null} text @param {string} word */
function matchOf(text, word) {
  if (text === null) return Match.NONE;
  const lower = text.toLowerCase();
  if (lower === word) return Match.WHOLE;
  let match = Match.NONE;
  for (let position = lower.indexOf(word); position >= 0; position = lower.indexOf(word, position + 1)) {
    if (startsWord(text, position)) return Match.START_OF_A_WORD;
    match = Match.INSIDE_A_WORD;
  }
  return match;
}

/** A row matches as well as it does for its worst word.
 * @param {((row: number) => number)[]} matchers one for each word @returns {(row: number) => number} */
function matchingAll(matchers) {
  return (row) => matchers.reduce((worst, matcher) => Math.min(worst, matcher(row)), Match.WHOLE);
}

/** @param {string} label @param {() => void} search */
function searchBox(label, search) {
  const box = element("input", { type: "search", placeholder: label, "aria-label": label });
  box.addEventListener("input", search);
  return box;
}

/** Sums up the rows that a search found: those of a type that it names by themselves, and then all.
 * @param {string[]} words @param {Uint32Array} rows
 * @param {(row: number) => string | null} typeOf @param {(rows: Uint32Array) => string} describe */
function searchTotals(words, rows, typeOf, describe) {
  const ofType = rows.filter((row) => words.includes(typeOf(row)?.toLowerCase() ?? ""));
  if (ofType.length === 0 || ofType.length === rows.length) return `${describe(rows)}.`;
  return `type ${typeOf(ofType[0])} has ${describe(ofType)}. With the other matches: ${describe(rows)}.`;
}
