// Scrolls through any number of equal rows, with only those in sight in the document.
//
// Browsers limit an element's height, so a long list is taller than its scroll bar. A wheel or a
// key then still moves it pixel for pixel, while a drag of the bar moves it in proportion.

const TALLEST = 8_000_000;
const SPARE_ROWS = 20;

export class Scroller {
  top = 0; // in pixels of the whole list
  #rows = 0;
  #barTop = 0;

  constructor(viewport, onScroll) {
    this.viewport = viewport;
    this.track = viewport.querySelector(".log-track");
    this.window = viewport.querySelector(".log-rows");
    this.rowHeight = parseFloat(getComputedStyle(viewport).lineHeight);
    viewport.addEventListener("scroll", () => {
      const moved = this.#readBar();
      if (moved) onScroll(moved);
    });
    viewport.addEventListener("scrollend", () => {
      this.#readBar();
      this.scrollTo(this.top);
      onScroll(0);
    });
  }

  get #bottom() {
    return Math.max(this.#rows * this.rowHeight - this.viewport.clientHeight, 0);
  }

  get #barBottom() {
    return Math.max(this.viewport.scrollHeight - this.viewport.clientHeight, 0);
  }

  // Whether the user has moved the bar since it was last read or set.
  get touched() {
    return this.viewport.scrollTop < Math.min(this.#barTop, this.#barBottom) - 1;
  }

  get atEnd() {
    return this.top >= this.#bottom - 2;
  }

  get firstRow() {
    return Math.floor(this.top / this.rowHeight);
  }

  setRows(rows) {
    this.#rows = rows;
    this.track.style.height = `${Math.min(rows * this.rowHeight, TALLEST)}px`;
    if (this.top > this.#bottom) this.scrollTo(this.top);
  }

  scrollTo(top) {
    this.top = Math.min(Math.max(top, 0), this.#bottom);
    const wanted = this.#bottom && (this.top / this.#bottom) * this.#barBottom;
    if (Math.abs(wanted - this.viewport.scrollTop) >= 1) this.viewport.scrollTop = wanted;
    this.#barTop = this.viewport.scrollTop;
  }

  centre(row) {
    this.scrollTo(row * this.rowHeight - this.viewport.clientHeight / 3);
  }

  // Rows that stay in sight keep their elements, and so their selection and focus.
  draw(elementOf) {
    const inSight = Math.ceil(this.viewport.clientHeight / this.rowHeight);
    const first = Math.max(this.firstRow - SPARE_ROWS, 0);
    const end = Math.min(this.firstRow + inSight + SPARE_ROWS, this.#rows);
    const wanted = Array.from({ length: end - first }, (_, at) => elementOf(first + at));
    const kept = new Set(wanted);
    for (const row of [...this.window.children]) if (!kept.has(row)) row.remove();
    wanted.forEach((row, at) => {
      const there = this.window.children[at] ?? null;
      if (there !== row) this.window.insertBefore(row, there);
    });
    this.window.style.top = `${this.#barTop - this.top + first * this.rowHeight}px`;
    // Or the view would jump sideways whenever a long line leaves it.
    const { scrollLeft, clientWidth } = this.viewport;
    this.window.style.minWidth = `${scrollLeft + clientWidth}px`;
  }

  #readBar() {
    const barTop = this.viewport.scrollTop;
    const moved = barTop - this.#barTop;
    if (!moved) return 0;
    const atAnEnd = barTop <= 0 || barTop >= this.#barBottom - 1;
    const dragged = Math.abs(moved) > 3 * this.viewport.clientHeight;
    const top = atAnEnd || dragged ? (barTop / this.#barBottom) * this.#bottom : this.top + moved;
    this.top = Math.min(Math.max(top || 0, 0), this.#bottom);
    if (barTop >= this.#barBottom - 1) this.top = this.#bottom;
    this.#barTop = barTop;
    return moved;
  }
}
