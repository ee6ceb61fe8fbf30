/* global LAYOUT, STATE_COLORS, byId, element, formatDuration, formatMoment, makeGroups, paint, swatch */
/* exported Timeline */

const LEAST_SHOWN_NS = 50;
const SHIFT_FACTOR = 4;

/** What part of the trace is shown, and the keys and the mouse that change it. */
class Timeline {
  /**
   * @param {Model} model
   * @param {number} length of the trace
   * @param {string | null} wallStart
   */
  constructor(model, length, wallStart) {
    this.model = model;
    this.length = Math.max(length, LEAST_SHOWN_NS);
    this.wallStart = wallStart;
    this.groups = makeGroups(model);
    this.canvas = /** @type {HTMLCanvasElement} */ (byId('plot'));
    this.filter = /** @type {HTMLInputElement} */ (byId('filter'));
    this.scroller = byId('scroller');
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Map<Thread | undefined, number>} */
    this.places = new Map();
    /** @type {Map<Row, Group>} */
    this.headings = new Map(this.groups.map((group) => [group.heading, group]));
    /** @type {{row: Row, start: number, end: number} | null} */
    this.selection = null;
    /** @type {Row | undefined} */
    this.hovered = undefined;
    /** @type {number | null} */
    this.pointer = null;
    this.start = 0;
    this.end = this.length;
    this.width = this.height = this.scrolled = 0;
    this.isStale = false;

    byId('legend').append(swatch(STATE_COLORS.run, 'running'), swatch(STATE_COLORS.wait, 'waiting'),
      swatch(STATE_COLORS.blocked, 'uninterruptible'), swatch(STATE_COLORS.gap, 'gap'));
    this.listenToControls();
    this.listenToMouse();
    addEventListener('keydown', (event) => this.onKey(event));
    new ResizeObserver(() => this.redraw()).observe(this.scroller);
    this.listRows();
  }

  /** @param {number} time */
  xOf(time) {
    return LAYOUT.names + (time - this.start) / (this.end - this.start) * (this.width - LAYOUT.names);
  }

  /** @param {number} x */
  timeAt(x) {
    return this.start + (x - LAYOUT.names) / (this.width - LAYOUT.names) * (this.end - this.start);
  }

  /** @param {number} place among the rows */
  topOf(place) {
    return LAYOUT.ruler + place * LAYOUT.row - this.scrolled;
  }

  /** @param {Thread} thread */
  middleOf(thread) {
    const place = this.places.get(thread);
    return place === undefined ? null : this.topOf(place + (thread.spans.length ? 1 : 0)) + LAYOUT.row / 2;
  }

  /** @param {Row} heading */
  groupOf(heading) {
    return this.headings.get(heading);
  }

  /** @param {number} y */
  rowAt(y) {
    return y < LAYOUT.ruler ? undefined : this.rows[Math.floor((y - LAYOUT.ruler + this.scrolled) / LAYOUT.row)];
  }

  listRows() {
    const wanted = this.filter.value.trim().toLowerCase();
    /** @type {(row: Row) => boolean} */
    const matches = (row) => `${row.label} ${row.search ?? ''}`.toLowerCase().includes(wanted);
    const hidden = this.groups.flatMap(({rows}) => rows).filter((row) => row.hidden).length;

    this.rows = this.groups.flatMap(({heading, rows, folded}) => {
      const chosen = rows.filter((row) => !row.hidden && (matches(heading) || matches(row)));
      return chosen.length ? [heading, ...(folded ? [] : chosen)] : [];
    });
    this.places = new Map(this.rows.map((row, place) => [row.thread, place]));
    byId('unhide').hidden = hidden === 0;
    byId('unhide').textContent = `Show ${hidden} hidden`;
    this.redraw();
  }

  redraw() {
    if (!this.isStale) requestAnimationFrame(() => this.draw());
    this.isStale = true;
  }

  draw() {
    const pen = /** @type {Pen} */ (this.canvas.getContext('2d'));
    const [width, height] = [this.scroller.clientWidth, this.scroller.clientHeight];

    this.isStale = false;
    if (this.canvas.width !== Math.round(width * devicePixelRatio) || height !== this.height) {
      [this.width, this.height] = [width, height];
      this.canvas.width = Math.round(width * devicePixelRatio);
      this.canvas.height = Math.round(height * devicePixelRatio);
    }
    byId('spacer').style.height = `${Math.max(0, LAYOUT.ruler + this.rows.length * LAYOUT.row - height)}px`;
    this.scrolled = this.scroller.scrollTop;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    paint(pen, this);
    Object.assign(this.canvas.dataset, {start: this.start, end: this.end, rows: this.rows.length});
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  show(start, length) {
    const shown = Math.min(Math.max(length, LEAST_SHOWN_NS), this.length);
    this.start = Math.min(Math.max(start, 0), this.length - shown);
    this.end = this.start + shown;
    this.redraw();
  }

  /** @param {number} factor */
  zoom(factor) {
    const shown = this.end - this.start;
    const fixed = this.pointer === null ? this.start + shown / 2 : this.timeAt(this.pointer);
    const length = Math.max(shown * factor, LEAST_SHOWN_NS);
    this.show(fixed - (fixed - this.start) * length / shown, length);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.timeAt(LAYOUT.names + pixels), this.end - this.start);
  }

  /**
   * Brings a stretch of time into view, and with a tid, that thread's state then.
   * @param {number} start
   * @param {number} length
   * @param {number} [tid]
   */
  jump(start, length, tid) {
    /** @type {(row: Row) => boolean} */
    const isThen = ({thread, track}) => tid !== undefined && thread?.tid === tid &&
      (track?.starts[track.indexAt(start + length / 2)] ?? Infinity) <= start + length;
    const group = this.groups.find(({rows}) => rows.some(isThen));
    const row = group?.rows.find(isThen);

    this.show(start - length, 3 * length);
    byId('timeline').scrollIntoView();
    if (!group || !row?.track) return;
    group.folded = row.hidden = false;
    this.filter.value = '';
    // Just below the CPUs, which show what ran instead.
    this.groups.splice(this.groups.indexOf(group), 1);
    this.groups.splice(1, 0, group);
    this.listRows();
    this.draw();
    this.scroller.scrollTop = Math.max(0, (this.rows.indexOf(row) + 5) * LAYOUT.row - this.height);
    this.select(row, row.track.indexAt(start + length / 2));
  }

  /**
   * @param {Row} row
   * @param {number} index
   */
  select(row, index) {
    if (!row.track || !row.details) return;
    const {title, fields} = row.details(index);
    const [start, end] = [row.track.starts[index], Math.min(row.track.ends[index], this.length)];
    const all = [['Start', formatMoment(this.wallStart, start)], ['Length', formatDuration(end - start)], ...fields];

    this.selection = {row, start, end};
    byId('details').replaceChildren(element('strong', '', title), element('dl', '',
      ...all.map(([key, value]) => element('div', '', element('dt', '', key), element('dd', '', value)))));
    this.redraw();
  }

  /** @param {MouseEvent} event */
  onClick({offsetX: x, offsetY: y}) {
    const row = this.rowAt(y);
    const group = row && this.groupOf(row);

    if (group) group.folded = !group.folded;
    else if (row && x < LAYOUT.names) row.hidden = x >= LAYOUT.names - LAYOUT.hideButton;
    if (!row?.track || x < LAYOUT.names) {
      this.listRows();
      return;
    }
    const exact = row.track.indexAt(this.timeAt(x));
    const index = row.track.starts[exact] <= this.timeAt(x) ? exact : row.track.indexAt(this.timeAt(x - 3));
    if (row.track.starts[index] <= this.timeAt(x + 3)) this.select(row, index);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    const speed = event.shiftKey ? SHIFT_FACTOR : 1;
    const help = /** @type {HTMLDialogElement} */ (byId('help'));
    /** @type {Record<string, () => void>} */
    const actions = {
      'w': () => this.zoom(0.85 ** speed),
      's': () => this.zoom(0.85 ** -speed),
      'a': () => this.pan(-60 * speed),
      'd': () => this.pan(60 * speed),
      '0': () => this.show(0, this.length),
      '?': () => help.open ? help.close() : help.showModal(),
    };
    if (event.target !== this.filter && !event.ctrlKey && !event.metaKey && !event.altKey) actions[event.key.toLowerCase()]?.();
  }

  listenToControls() {
    this.filter.oninput = () => this.listRows();
    this.scroller.onscroll = () => this.redraw();
    byId('fit').onclick = () => this.show(0, this.length);
    byId('help-button').onclick = () => /** @type {HTMLDialogElement} */ (byId('help')).showModal();
    byId('unhide').onclick = () => {
      for (const {rows} of this.groups) for (const row of rows) row.hidden = false;
      this.listRows();
    };
  }

  listenToMouse() {
    const slack = 4;
    let dragged = 0;

    this.canvas.onpointerdown = (event) => {
      dragged = 0;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => {
      const row = this.rowAt(event.offsetY);
      this.pointer = event.offsetX >= LAYOUT.names ? event.offsetX : null;
      if (row !== this.hovered) this.redraw();
      this.hovered = row;
      if (!(event.buttons & 1)) return;
      dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
      this.pan(-event.movementX);
      this.scroller.scrollTop -= event.movementY;
    };
    this.canvas.onpointerleave = () => this.pointer = null;
    this.canvas.onclick = (event) => dragged < slack && this.onClick(event);
    this.canvas.addEventListener('wheel', (event) => {
      if (event.offsetX < LAYOUT.names) return;
      event.preventDefault();
      if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.pan(event.deltaX);
      else this.zoom(1.002 ** (event.deltaY * (event.shiftKey ? SHIFT_FACTOR : 1)));
    }, {passive: false});
  }
}
