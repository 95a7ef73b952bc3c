// A table that sorts and filters any number of rows, and shows a page of them. A row is just its position.
"use strict";

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: number) => string | number | null} value what it is sorted by
 * @property {(row: number) => Content} [cell] what it shows, if not the value
 * @property {boolean} [numeric]
 */

/** @param {string} title @param {(row: number) => Maybe} value @param {(value: Maybe) => Content} format
 * @returns {Column} */
function numberColumn(title, value, format) {
  return { title, value, cell: (row) => format(value(row)), numeric: true };
}

class PagedTable {
  /**
   * @param {object} options
   * @param {string} options.label
   * @param {number} options.rows
   * @param {number} options.pageSize
   * @param {Column[]} options.columns
   * @param {string} [options.sortedBy] the title of the column by which the rows already descend
   * @param {(row: number) => Node} [options.details] what the first cell unfolds
   */
  constructor({ label, rows, pageSize, columns, sortedBy, details }) {
    this.columns = columns;
    this.pageSize = pageSize;
    this.details = details;
    this.order = new Uint32Array(rows).map((_, row) => row);
    this.shown = this.order;
    /** @type {(row: number) => boolean} */
    this.keeps = () => true;
    this.first = 0;

    this.headers = columns.map((column, position) => element("th",
      { scope: "col", class: column.numeric ? "number" : "" }, link(column.title, () => this.sort(position))));
    this.headers[columns.findIndex(({ title }) => title === sortedBy)]?.setAttribute("aria-sort", "descending");
    this.body = element("tbody");
    this.status = element("span", { class: "muted", role: "status" });
    this.previous = button("Previous", () => this.turnTo(this.first - pageSize));
    this.next = button("Next", () => this.turnTo(this.first + pageSize));
    this.pager = element("div", { class: "toolbar" }, this.previous, this.next, this.status);
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    const table = element("table", { "aria-label": label }, head, this.body);
    this.element = stack(element("div", { class: "scroller" }, table), this.pager);
    this.turnTo(0);
  }

  /** @param {(row: number) => boolean} keeps */
  filter(keeps) {
    this.keeps = keeps;
    this.shown = this.order.filter(keeps);
    this.turnTo(0);
  }

  /** Unknown values come last in both directions. @param {number} position */
  sort(position) {
    const { value, numeric } = this.columns[position];
    const before = this.headers[position].getAttribute("aria-sort");
    const descending = before ? before === "ascending" : numeric;
    for (const header of this.headers) header.removeAttribute("aria-sort");
    this.headers[position].setAttribute("aria-sort", descending ? "descending" : "ascending");

    const keys = Array.from(this.order, (_, row) => value(row));
    const sign = descending ? -1 : 1;
    this.order.sort((a, b) => {
      const [x, y] = [keys[a], keys[b]];
      if (x === y) return a - b;
      return x === null ? 1 : y === null ? -1 : x < y ? -sign : sign;
    });
    this.filter(this.keeps);
  }

  /** Turns to a row that the filter keeps, unfolds it and gives it the focus. @param {number} row */
  reveal(row) {
    const position = this.shown.indexOf(row);
    this.turnTo(position - (position % this.pageSize));
    const toggle = this.body.rows[position - this.first].querySelector("button");
    toggle?.click();
    toggle?.scrollIntoView({ block: "center" });
    toggle?.focus();
  }

  /** @param {number} first */
  turnTo(first) {
    const count = this.shown.length;
    if (first < 0 || (first > 0 && first >= count)) return;
    this.first = first;
    const end = Math.min(first + this.pageSize, count);
    this.body.replaceChildren(...Array.from(this.shown.subarray(first, end), (row) => this.line(row)));
    // A button that is really disabled would drop the keyboard's focus.
    this.previous.ariaDisabled = String(first === 0);
    this.next.ariaDisabled = String(end === count);
    this.pager.hidden = count === this.order.length && count <= this.pageSize;
    this.status.textContent =
      count ? `${formatCount(first + 1)}–${formatCount(end)} of ${formatCount(count)}` : "Nothing matches";
  }

  /** @param {number} row */
  line(row) {
    const line = element("tr");
    for (const { value, cell, numeric } of this.columns) {
      const content = cell ? cell(row) : /** @type {string | null} */ (value(row));
      const unfolds = this.details && !line.cells.length;
      const data = element("td", {}, unfolds ? this.toggle(content, line, row) : content);
      if (numeric) data.className = "number";
      else data.title = data.textContent ?? "";
      line.append(data);
    }
    return line;
  }

  /** @param {Content} label @param {HTMLElement} line @param {number} row */
  toggle(label, line, row) {
    const toggle = button(label, () => {
      const opens = toggle.ariaExpanded === "false";
      toggle.ariaExpanded = String(opens);
      if (!opens) return line.nextElementSibling?.remove();
      const cell = element("td", { colspan: this.columns.length }, this.details?.(row) ?? false);
      line.after(element("tr", { class: "details" }, cell));
    }, { class: "link", "aria-expanded": "false" });
    return toggle;
  }
}
