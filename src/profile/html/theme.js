// Light and dark, and the colour that each type, core and state has all over the page.
"use strict";

const OTHER_SERIES = 7;

/** Gives a colour to the first few names, and grey to the rest. */
class Palette {
  /** @param {(string | null)[]} names */
  constructor(names) {
    const first = names.filter((name) => name !== null).slice(0, OTHER_SERIES);
    /** @type {Map<string | null, number>} */
    this.series = new Map(first.map((name, series) => [name, series]));
    /** @type {[string | null, number][]} */
    this.entries = [...this.series];
    const others = names.filter((name) => !this.series.has(name));
    if (others.length) this.entries.push([others.length > 1 ? "others" : others[0], OTHER_SERIES]);
  }

  /** @param {string | null} name */
  of(name) {
    return this.series.get(name) ?? OTHER_SERIES;
  }
}

const typePalette = new Palette(report.types.map((total) => total.name));
const corePalette = new Palette(report.cores.map((total) => total.name));
const statePalette = new Palette(["static", "dynamic", null]);

/** A canvas knows neither variables nor themes. @param {string} color */
function resolveColor(color) {
  const probe = document.body.appendChild(element("span", { style: `color: ${color}` }));
  const resolved = getComputedStyle(probe).color;
  probe.remove();
  return resolved;
}

/** @param {() => void} listener */
function onThemeChange(listener) {
  byId("theme").addEventListener("change", listener);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", listener);
}
