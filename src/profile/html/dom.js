// Builds elements. Text only ever becomes a text node, and the page's policy forbids parsing it as HTML.
"use strict";

/**
 * @typedef {Node | string | null | false} Content null is shown as "unknown", and false is left out.
 * @typedef {Record<string, string | number>} Attributes
 */

/** @template {Element} E @param {E} target @param {Attributes} attributes @param {Content[]} children */
function fill(target, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) target.setAttribute(name, String(value));
  for (const child of children) {
    if (child !== false) target.append(child ?? element("span", { class: "unknown" }, "unknown"));
  }
  return target;
}

/** @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...Content} children
 * @returns {HTMLElementTagNameMap[Tag]} */
function element(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/** @param {string} tag @param {Attributes} attributes @param {...Content} children */
function shape(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Drawn, since not every font has arrows. @param {"right" | "down" | "left" | "up"} direction */
function arrow(direction) {
  const angle = { right: 0, down: 90, left: 180, up: 270 }[direction];
  return shape("svg", { class: "arrow", viewBox: "-6 -6 12 12", role: "img", "aria-label": direction },
    shape("path", { d: "M-4.5,0H4.5M1,-3.5L4.5,0L1,3.5", transform: `rotate(${angle})` }));
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {...Content} children */
function stack(...children) {
  return element("div", { class: "stack" }, ...children);
}

/** @param {...Content} children */
function note(...children) {
  return element("p", { class: "muted" }, ...children);
}

/** @param {Content} label @param {() => void} action @param {Attributes} attributes */
function button(label, action, attributes = {}) {
  const result = element("button", { type: "button", ...attributes }, label);
  result.addEventListener("click", action);
  return result;
}

/** @param {Content} label @param {() => void} action */
function link(label, action) {
  return button(label, action, { class: "link" });
}

/** A link to elsewhere on the page, which print leaves out. @param {Content} label @param {() => void} action */
function jumpLink(label, action) {
  return button(label, action, { class: "link jump" });
}

/** @param {([term: string, value: Content] | false)[]} entries */
function facts(entries) {
  const children = entries.flatMap((entry) =>
    entry ? [element("dt", {}, entry[0]), element("dd", {}, entry[1])] : []);
  return element("dl", { class: "facts" }, ...children);
}

/** Large numbers side by side. @param {([term: string, value: Content, remark: string] | false)[]} entries */
function figures(entries) {
  const children = entries.map((entry) => entry && element("div", {},
    element("dt", {}, entry[0]),
    element("dd", { class: "value" }, entry[1]),
    element("dd", { class: "muted" }, entry[2])));
  return element("dl", { class: "figures" }, ...children);
}

/** @param {string[]} lines */
function bullets(lines) {
  return fill(element("ul"), {}, lines.map((line) => element("li", {}, line)));
}

/** "Start 1 ms · Duration 2 µs" @param {[term: string, value: Content][]} entries */
function factLine(entries) {
  return element("p", {}, ...entries.flatMap(([term, value], position) => [
    element("span", { class: "muted" }, `${position ? " · " : ""}${term}\u00a0`), value]));
}

/** @param {number} series */
function seriesColor(series) {
  return `var(--series-${series})`;
}

/** @param {number} share @param {number} series */
function bar(share, series) {
  const style = `width: ${clamp(share, 0, 1) * 100}%; background: ${seriesColor(series)}`;
  return element("span", { class: "bar" }, element("span", { style }));
}

/** @param {Maybe} share @param {number} series */
function shareBar(share, series) {
  if (share === null) return null;
  return element("span", { class: "share" }, bar(share, series), element("span", {}, formatShare(share)));
}

/** @param {Content} label @param {number} series */
function withSwatch(label, series) {
  const swatch = element("span", { class: "swatch", style: `background: ${seriesColor(series)}` });
  return element("span", {}, swatch, label);
}

/** @param {Palette} palette */
function legend(palette) {
  const items = palette.entries.map(([name, series]) => element("li", {}, withSwatch(name, series)));
  return element("ul", { class: "legend", "aria-label": "Colours" }, ...items);
}

/** Handles the keys named in `actions`, such as "Home" or "Shift+ArrowLeft".
 * @param {HTMLElement} target @param {Record<string, () => void>} actions */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = (event.shiftKey && actions[`Shift+${event.key}`]) || actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  });
}

/** A section that does not apply to this report is removed. @param {string} id @param {Node | null | undefined} content */
function showSection(id, content) {
  const section = byId(id);
  if (!content) return section.remove();
  section.append(content);
  document.querySelector("nav")?.append(element("a", { href: `#${id}` }, section.ariaLabel));
}
