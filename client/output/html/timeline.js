/* global LAYOUT, Painter, STATE, byId, element, formatDuration, makeGroups, showMatches */
/* exported Timeline */

const LEAST_SHOWN_NS = 50;

/** Which rows and what time are in view, and what is selected. */
class Timeline {
  /**
   * @param {Model} model
   * @param {number} length of the trace
   * @param {(thread: Thread) => number} importance
   */
  constructor(model, length, importance) {
    this.model = model;
    this.length = Math.max(length, LEAST_SHOWN_NS);
    this.groups = makeGroups(model, importance);
    this.allRows = this.groups.flatMap(({rows}) => rows);
    /** @type {Map<Row, Group>} */
    this.groupsByRow = new Map(this.groups.flatMap((group) => [group.heading, ...group.rows].map((row) => [row, group])));
    this.threadRows = new Map(this.allRows.filter((row) => !row.spans).map((row) => [row.thread, row]));
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('plot'));
    this.filter = /** @type {HTMLInputElement} */ (byId('filter'));
    this.scroller = byId('scroller');
    this.painter = new Painter(this.canvas, this);
    /** @type {Row[]} those that the filter has left, with their headings */
    this.rows = [];
    /** @type {Map<Row | undefined, number>} */
    this.places = new Map();
    /** @type {Map<Row, Set<string>>} the names that the filter has found among each row's spans */
    this.found = new Map();
    /** @type {{row: Row, index: number, time: number, related: Row[]} | null} */
    this.selection = null;
    /** @type {Row | undefined} */
    this.hovered = undefined;
    /** @type {(isStep: boolean) => void} a step is one that the browser's Back should undo */
    this.onChange = () => {};
    this.start = 0;
    this.end = this.length;
    this.width = this.height = this.namesWidth = this.plotWidth = this.scrolled = 0;
    this.isStale = false;

    this.scroller.style.maxHeight = `${LAYOUT.ruler + (this.groupsByRow.size + 2) * LAYOUT.row}px`;
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    this.listRows();
    this.draw();
  }

  /** Rows have the names that their threads had at the selection, or else at the right edge. */
  get namingTime() {
    const time = this.selection?.time ?? -1;
    return time >= this.start && time <= this.end ? time : this.end;
  }

  /** @param {number} time */
  xOf(time) {
    return this.namesWidth + (time - this.start) / (this.end - this.start) * this.plotWidth;
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + (x - this.namesWidth) / this.plotWidth * (this.end - this.start);
  }

  /** @param {number} place among the rows */
  topOf(place) {
    return LAYOUT.ruler + place * LAYOUT.row - this.scrolled;
  }

  /** @param {Thread} thread */
  middleOf(thread) {
    const place = this.places.get(this.threadRows.get(thread));
    return place === undefined ? null : this.topOf(place + (thread.spans.length ? 1 : 0)) + LAYOUT.row / 2;
  }

  /** @param {Row} row */
  groupOf(row) {
    return this.groupsByRow.get(row);
  }

  /** @param {Row} row */
  isInView(row) {
    const top = this.topOf(this.places.get(row) ?? NaN);
    return top >= LAYOUT.ruler && top <= this.height - 2 * LAYOUT.row;
  }

  scrolledRows() {
    const first = Math.floor(this.scrolled / LAYOUT.row);
    return this.rows.slice(first, first + Math.ceil(this.height / LAYOUT.row)).map((row, i) => ({row, y: this.topOf(first + i)}));
  }

  /** The selection's CPU or waker stays at the bottom while its own place is out of view. */
  pinnedRows() {
    const rows = this.selection?.related.filter((row) => !this.isInView(row)) ?? [];
    return rows.map((row, i) => ({row, y: this.height - (rows.length - i) * LAYOUT.row}));
  }

  /** @param {number} y */
  rowAt(y) {
    if (y < LAYOUT.ruler) return undefined;
    return [...this.pinnedRows(), ...this.scrolledRows()].find((placed) => y >= placed.y && y < placed.y + LAYOUT.row)?.row;
  }

  /**
   * The slice under the pointer or within a few pixels of it, or -1. Of many, it is the longest.
   * @param {Row} row
   * @param {number} x
   */
  sliceAt(row, x) {
    if (row.style === 'heading' || x < this.namesWidth) return -1;
    /** @type {(reach: number, accept: (index: number) => boolean) => number} */
    const within = (reach, accept) => row.track.longest(accept, this.timeAt(x - reach), this.timeAt(x + reach)).index;
    return [within(3, (i) => this.found.has(row) && !this.isPassedOver(row, i)), within(0.5, () => true), within(3, () => true)]
      .find((index) => index >= 0) ?? -1;
  }

  /**
   * Whether the filter has found other spans in the row, and not this one.
   * @param {Row} row
   * @param {number} index
   */
  isPassedOver(row, index) {
    return this.found.get(row)?.has(row.text(index)) === false;
  }

  listRows() {
    const wanted = this.filter.value.trim().toLowerCase();
    /** @type {(text: string) => boolean} */
    const matches = (text) => text.toLowerCase().includes(wanted);
    /** @type {(row: Row) => boolean} */
    const isHidden = (row) => Boolean(row.hidden || (row.thread && this.threadRows.get(row.thread)?.hidden));
    const hidden = this.allRows.filter((row) => row.hidden).length;

    this.found.clear();
    for (const row of this.allRows.filter(({spans}) => spans)) {
      const names = wanted ? [...new Set(row.spans?.items.map(({name}) => name))].filter(matches) : [];
      if (names.length) this.found.set(row, new Set(names));
      this.painter.pixels.shades.delete(row);
    }
    const withSpans = new Set([...this.found.keys()].flatMap((row) => [row, row.thread && this.threadRows.get(row.thread)]));
    this.rows = this.groups.flatMap(({heading, rows, folded}) => {
      const chosen = rows.filter((row) => !isHidden(row) && (matches(heading.search) || matches(row.search) || withSpans.has(row)));
      return chosen.length ? [heading, ...(folded ? [] : chosen)] : [];
    });
    this.places = new Map(this.rows.map((row, place) => [row, place]));
    byId('unhide').hidden = hidden === 0;
    byId('unhide').textContent = `Show ${hidden} hidden`;
    showMatches(this);
    this.redraw();
  }

  redraw() {
    if (!this.isStale) requestAnimationFrame(() => this.draw());
    this.isStale = true;
  }

  draw() {
    const [width, height] = [this.scroller.clientWidth, this.scroller.clientHeight];

    this.isStale = false;
    if (this.canvas.width !== Math.round(width * devicePixelRatio) || height !== this.height) {
      this.canvas.width = Math.round(width * devicePixelRatio);
      this.canvas.height = Math.round(height * devicePixelRatio);
    }
    [this.width, this.height] = [width, Math.max(height, 1)];
    this.namesWidth = Math.min(220, Math.round(width / 4));
    this.plotWidth = Math.max(width - this.namesWidth, 1);
    byId('spacer').style.height = `${Math.max(0, LAYOUT.ruler + (this.rows.length + 1) * LAYOUT.row - height)}px`;
    this.scrolled = Math.round(this.scroller.scrollTop);
    this.painter.paint();
    Object.assign(this.canvas.dataset, {start: this.start, end: this.end, rows: this.rows.length});
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  show(start, length, isStep = false) {
    const shown = Math.min(Math.max(length, LEAST_SHOWN_NS), this.length);
    this.start = Math.min(Math.max(start, 0), this.length - shown);
    this.end = this.start + shown;
    this.redraw();
    this.onChange(isStep);
  }

  /**
   * @param {number} factor
   * @param {number} x what stays in its place
   */
  zoom(factor, x = this.namesWidth + this.plotWidth / 2) {
    const shown = this.end - this.start;
    const fixed = this.timeAt(x);
    const length = Math.max(shown * factor, LEAST_SHOWN_NS);
    this.show(fixed - (fixed - this.start) * length / shown, length);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.timeAt(this.namesWidth + pixels), this.end - this.start);
  }

  /** @param {Row} row */
  scrollTo(row) {
    const group = this.groupOf(row);
    if (!this.places.has(row) && group) {
      group.folded = row.hidden = false;
      for (const other of group.rows) if (other.thread && other.thread === row.thread) other.hidden = false;
      this.listRows();
    }
    if (!this.places.has(row)) {
      this.filter.value = '';
      this.listRows();
    }
    this.draw();
    if (!this.isInView(row)) this.scroller.scrollTop = (this.places.get(row) ?? 0) * LAYOUT.row - this.height / 4;
    this.redraw();
  }

  /**
   * @param {Row | undefined} row
   * @param {number} index of a slice, or -1 for none
   * @param {number} [near] the time within it whose names are shown
   */
  select(row, index, near) {
    this.redraw();
    if (!row || index < 0) {
      this.selection = null;
      byId('details').replaceChildren(element('span', 'quiet', 'Click a slice for its details.'));
      return;
    }
    const [start, end] = [row.track.starts[index], Math.min(row.track.ends[index], this.length)];
    const time = Math.min(Math.max(near ?? (start + end) / 2, start), end);
    const {title, fields, cpu, waker} = row.details(index, time, (thread, moment) => this.link(thread, moment));
    /** @type {Field[]} */
    const all = [['Start', this.model.clock.format(start)], ['Length', formatDuration(end - start)], ...fields];

    this.selection = {row, index, time,
      related: this.allRows.filter((other) => (cpu !== undefined && other.cpu === cpu) || (waker && other === this.threadRows.get(waker)))};
    byId('details').replaceChildren(element('strong', '', title), element('dl', '',
      ...all.map(([key, ...value]) => element('div', '', element('dt', '', key), element('dd', '', ...value)))));
  }

  /**
   * @param {Thread} thread
   * @param {number} time
   */
  link(thread, time) {
    const button = element('button', 'link', thread.labelAt(time));
    button.onclick = () => {
      const row = this.threadRows.get(thread);
      const shown = this.end - this.start;
      if (!row) return;
      this.scrollTo(row);
      this.select(row, thread.states.longest((i) => thread.stateOf(i) === STATE.run || thread.states.ends[i] > time, time, time).index, time);
      this.show(time >= this.start && time <= this.end ? this.start : time - shown / 2, shown, true);
    };
    return button;
  }

  /**
   * Brings a stretch of time into view, with some room on each side, and selects a slice.
   * @param {number} start
   * @param {number} end
   * @param {Row} [row]
   */
  jump(start, end, row, index = -1) {
    const margin = end > start ? (end - start) / 2 : this.length / 50;
    byId('timeline').scrollIntoView();
    if (row) this.scrollTo(row);
    this.select(row, index);
    this.show(start - margin, end - start + 2 * margin, true);
  }

  /**
   * Jumps to a thread in a stretch of time, and selects its longest slice there.
   * @param {number} tid
   * @param {number} start
   * @param {number} end
   * @param {(state: number) => boolean} accept
   */
  jumpToThread(tid, start, end, accept = () => true) {
    const thread = this.model.threadAt(tid, end);
    this.jump(start, end, thread && this.threadRows.get(thread), thread?.states.longest((i) => accept(thread.stateOf(i)), start, end).index);
  }

  /**
   * Jumps to the longest slice that is accepted, in any of the rows that are.
   * @param {(row: Row) => boolean} acceptRow
   * @param {...(row: Row, index: number) => boolean} accepts each is for when those before it find nothing
   */
  jumpToLongest(acceptRow, ...accepts) {
    /** @type {{row?: Row, index: number, length: number}} */
    let best = {index: -1, length: -1};
    for (const accept of accepts) {
      for (const row of best.row ? [] : this.allRows.filter(acceptRow)) {
        const longer = row.track.longest((i) => accept(row, i), 0, this.length, best.length);
        if (longer.index >= 0) best = {row, ...longer};
      }
    }
    const start = best.row?.track.starts[best.index] ?? 0;
    this.jump(start, best.row ? start + best.length : this.length, best.row, best.index);
    if (!best.row) byId('details').replaceChildren('No single slice in the timeline is mainly that.');
  }
}
