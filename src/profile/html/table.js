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

/** Some 40 sheets. Many more would stall the browser. */
const MOST_PRINTED_ROWS = 2000;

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
    /** How well each row matches the filter. @type {(row: number) => number} */
    this.matchOf = () => Match.WHOLE;
    this.first = 0;
    /** @type {Set<number>} */
    this.unfolded = new Set();
    this.isPrinting = false;

    this.headers = columns.map((column, position) => element("th",
      { scope: "col", class: column.numeric ? "number" : "" }, link(column.title, () => this.sort(position))));
    this.headers[columns.findIndex(({ title }) => title === sortedBy)]?.setAttribute("aria-sort", "descending");
    this.body = element("tbody");
    this.status = element("span", { class: "muted", role: "status" });
    this.previous = button("Previous", () => this.turnTo(this.first - pageSize));
    this.next = button("Next", () => this.turnTo(this.first + pageSize));
    this.pager = element("div", { class: "toolbar" }, this.previous, this.next, this.status);
    this.unprinted = printedNote();
    const head = element("thead", {}, element("tr", {}, ...this.headers));
    this.table = element("table", { "aria-label": label, class: columns.length > 4 ? "wide" : "" }, head, this.body);
    this.scroller = element("div", { class: "scroller" }, this.table);
    this.element = stack(this.scroller, this.pager, this.unprinted);
    this.turnTo(0);
    // The next frame, since fitting changes the height that is observed.
    new ResizeObserver(() => requestAnimationFrame(() => this.fit())).observe(this.scroller);
    onPrint((isPrinting) => {
      this.isPrinting = isPrinting;
      this.turnTo(this.first);
    });
  }

  /** Stacks the cells of each row if some would otherwise be out of view. */
  fit() {
    if (this.isPrinting || !this.scroller.isConnected) return;
    const { scrollX, scrollY } = window;
    this.table.classList.remove("stacked");
    this.table.classList.toggle("stacked", this.scroller.scrollWidth > this.scroller.clientWidth);
    // The page was shorter for a moment.
    if (window.scrollY !== scrollY) scrollTo(scrollX, scrollY);
  }

  /** @param {(row: number) => number} matchOf @param {boolean} isRanked whether the best matches come first */
  filter(matchOf, isRanked = true) {
    this.matchOf = matchOf;
    /** @type {number[][]} */
    const ranks = Object.values(Match).map(() => []);
    for (const row of this.order) {
      const match = matchOf(row);
      if (match !== Match.NONE) ranks[isRanked ? match : Match.WHOLE].push(row);
    }
    this.shown = Uint32Array.from(ranks.reverse().flat());
    this.unfolded.clear();
    this.turnTo(0);
  }

  /** @returns {() => void} what brings back the rows that are now shown */
  remember() {
    const { order, shown, matchOf, first } = this;
    const unfolded = [...this.unfolded];
    const sorts = this.headers.map((header) => header.ariaSort);
    return () => {
      Object.assign(this, { order, shown, matchOf, unfolded: new Set(unfolded) });
      this.headers.forEach((header, position) => (header.ariaSort = sorts[position]));
      this.turnTo(first);
    };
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
    this.order = this.order.toSorted((a, b) => {
      const [x, y] = [keys[a], keys[b]];
      if (x === y) return a - b;
      return x === null ? 1 : y === null ? -1 : x < y ? -sign : sign;
    });
    this.filter(this.matchOf, false);
  }

  /** Turns to a row that the filter keeps, unfolds it and gives it the focus. @param {number} row */
  reveal(row) {
    const position = this.shown.indexOf(row);
    this.unfolded = new Set([row]);
    this.turnTo(position - (position % this.pageSize));
    const toggle = this.body.rows[position - this.first].querySelector("button");
    toggle?.scrollIntoView({ block: "center" });
    toggle?.focus();
  }

  /** @param {number} first */
  turnTo(first) {
    const count = this.shown.length;
    if (first < 0 || (first > 0 && first >= count)) return;
    this.first = first;
    const end = Math.min(first + this.pageSize, count);
    const rows = this.isPrinting ? this.shown.subarray(0, MOST_PRINTED_ROWS) : this.shown.subarray(first, end);
    this.body.replaceChildren(...Array.from(rows).flatMap((row) =>
      this.unfolded.has(row) ? [this.line(row), this.detailsLine(row)] : [this.line(row)]));
    this.unprinted.hidden = rows.length === count;
    this.unprinted.textContent = `These are the first ${formatCount(rows.length)} of ${counted(count, "row")}. ` +
      "To print others, search or sort first.";
    // A button that is really disabled would drop the keyboard's focus.
    this.previous.ariaDisabled = String(first === 0);
    this.next.ariaDisabled = String(end === count);
    this.pager.hidden = count === this.order.length && count <= this.pageSize;
    this.status.textContent =
      count ? `${formatCount(first + 1)}–${formatCount(end)} of ${formatCount(count)}` : "Nothing matches";
    this.fit();
  }

  /** @param {number} row */
  line(row) {
    const line = element("tr");
    for (const { title, value, cell, numeric } of this.columns) {
      const content = cell ? cell(row) : /** @type {string | null} */ (value(row));
      const unfolds = this.details && !line.cells.length;
      const data = element("td", { "data-title": title }, unfolds ? this.toggle(content, line, row) : content);
      if (numeric) data.className = "number";
      else data.title = data.textContent ?? "";
      line.append(data);
    }
    return line;
  }

  /** @param {number} row */
  detailsLine(row) {
    const cell = element("td", { colspan: this.columns.length }, this.details?.(row) ?? false);
    return element("tr", { class: "details" }, cell);
  }

  /** @param {Content} label @param {HTMLElement} line @param {number} row */
  toggle(label, line, row) {
    const toggle = button(label, () => {
      const closes = this.unfolded.delete(row);
      toggle.ariaExpanded = String(!closes);
      if (closes) return line.nextElementSibling?.remove();
      this.unfolded.add(row);
      line.after(this.detailsLine(row));
    }, { class: "link", "aria-expanded": String(this.unfolded.has(row)) });
    return toggle;
  }
}
