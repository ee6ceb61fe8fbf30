/* global Pixels, SHADE, formatDuration, printable */
/* exported LAYOUT, Painter */

const LAYOUT = {row: 20, ruler: 24, hideButton: 20, letter: 6.7};
const LEAST_LABELLED_WIDTH = 36;
const MAX_ARROWS = 500;
const LONG_TICKS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((seconds) => seconds * 1e9);

/** @typedef {CanvasRenderingContext2D} Pen */

/** Draws what a Timeline has in view. */
class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Timeline} view
   */
  constructor(canvas, view) {
    this.pen = /** @type {Pen} */ (canvas.getContext('2d'));
    this.view = view;
    this.pixels = new Pixels();
    this.ink = {text: '', quiet: '', line: '', heading: '', paper: '', accent: ''};
    this.takeColors();
  }

  takeColors() {
    const style = getComputedStyle(document.documentElement);
    /** @type {(name: string) => string} */
    const property = (name) => style.getPropertyValue(`--${name}`).trim();
    Object.assign(this.ink, Object.fromEntries(Object.keys(this.ink).map((name) => [name, property(name)])));
    this.pixels.takeColors(property);
  }

  /**
   * @param {string} color
   * @param {[number, number, number, number]} box
   */
  fill(color, ...box) {
    this.pen.fillStyle = color;
    this.pen.fillRect(...box);
  }

  /**
   * @param {string} text
   * @param {number} x
   * @param {number} y of its row
   * @param {number} room
   * @param {string} color
   */
  write(text, x, y, room, color) {
    const fits = Math.floor(room / LAYOUT.letter);
    this.pen.fillStyle = color;
    this.pen.fillText(printable(text.length > fits ? `${text.slice(0, fits - 1)}…` : text), x, y + LAYOUT.row / 2 + 1, room);
  }

  /** At round readings of the clock. */
  ticks() {
    const {start, end, model: {clock}, plotWidth} = this.view;
    const shownDigits = Math.max(0, 10 - Math.floor(Math.log10(end - start)));
    const least = Math.max(1, (clock.format(start, shownDigits).length + 3) * LAYOUT.letter * (end - start) / plotWidth);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = (least > 1e9 && LONG_TICKS.find((length) => length >= least)) ||
      power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const times = [];
    for (let time = Math.ceil(start); (time += (step - clock.read(time) % step) % step) <= end; time += step) times.push(time);
    return {times, digits: Math.max(0, 9 - Math.floor(Math.log10(step)))};
  }

  /**
   * The slices that are wide enough get their text, and a line between them.
   * @param {Row} row
   * @param {number} y
   */
  labelSlices({track, text, style, shade}, y) {
    const {view} = this;
    for (let i = track.indexAt(view.start); i < track.starts.length && track.starts[i] <= view.end;) {
      const left = Math.max(view.xOf(track.starts[i]), view.namesWidth);
      const right = Math.min(view.xOf(track.ends[i]), view.width);
      // An instant has no width, and is named in the room after it.
      const isInstant = style === 'presence' && track.starts[i] === track.ends[i];
      const room = (isInstant ? Math.min(view.xOf(track.starts[i + 1] ?? Infinity), view.width) : right) - left;
      if (room >= LEAST_LABELLED_WIDTH) {
        if (style !== 'counter' && !isInstant) this.fill(this.ink.paper, Math.floor(right) - 0.5, y, 1, LAYOUT.row);
        this.write(text(i), left + 4, y, room - 8, shade(i) === SHADE.sleep ? this.ink.quiet : this.ink.text);
      }
      i = isInstant && room >= 1 ? i + 1 : track.indexAt(view.timeAt(left + (isInstant ? 1 : LEAST_LABELLED_WIDTH)), i + 1);
    }
  }

  /** @param {{row: Row, y: number}[]} placed */
  paintSlices(placed) {
    const {view, pixels} = this;
    const rows = placed.filter(({row}) => row.style !== 'heading');
    pixels.clear(view.plotWidth, view.height, view.start, view.end);
    for (const {row, y} of rows) {
      const [bottom, height] = [y + LAYOUT.row - 2, LAYOUT.row - 4];
      if (row.style === 'counter') pixels.addCounter(row, bottom, height);
      else pixels.addSlices(row, (i) => view.isPassedOver(row, i) ? SHADE.dim : row.shade(i), bottom, height);
    }
    this.pen.imageSmoothingEnabled = false;
    this.pen.drawImage(pixels.finish(), view.namesWidth, 0);
    for (const {row, y} of rows) this.labelSlices(row, y);
  }

  paintArrows() {
    const {pen, view} = this;
    const {arrows} = view.model;
    pen.strokeStyle = this.ink.text;
    for (let i = 0, shown = 0; i < arrows.length && shown < MAX_ARROWS; i++) {
      const {from, start, to, end} = arrows[i];
      if (start > view.end || end < view.start) continue;
      const [fromY, toY] = [view.middleOf(from), view.middleOf(to)];
      if (fromY === null || toY === null) continue;
      shown++;
      pen.beginPath();
      pen.moveTo(view.xOf(start), fromY);
      pen.lineTo(view.xOf(end), toY);
      pen.stroke();
      this.fill(this.ink.text, view.xOf(end) - 2, toY - 2, 5, 5);
    }
  }

  /** @param {{row: Row, y: number}[]} placed */
  paintSelection(placed) {
    const {view, pen} = this;
    if (!view.selection) return;
    const {row, index} = view.selection;
    const left = Math.max(view.xOf(row.track.starts[index]), 0);
    const right = Math.min(view.xOf(row.track.ends[index]), view.width + 5);
    if (right < 0) return;
    this.fill(`${this.ink.accent}1c`, left, placed[0].y, Math.max(right - left, 2), placed.length * LAYOUT.row);
    pen.strokeStyle = this.ink.accent;
    pen.lineWidth = 2;
    for (const {y} of placed.filter((each) => each.row === row)) pen.strokeRect(left, y + 1, Math.max(right - left, 2), LAYOUT.row - 2);
    pen.lineWidth = 1;
  }

  /**
   * @param {Row} row
   * @param {number} y
   */
  paintName(row, y) {
    const {view, ink} = this;
    const label = row.label(view.namingTime);
    if (row.style === 'heading') {
      this.fill(ink.heading, 0, y, view.width, LAYOUT.row);
      this.write(`${view.groupOf(row)?.folded ? '▸' : '▾'} ${label}`, 6, y, view.width - 12, ink.text);
      return;
    }
    const indent = view.namesWidth > 150 ? 20 : 4;
    const button = view.hovered === row ? LAYOUT.hideButton : 0;
    this.fill(ink.paper, 0, y, view.namesWidth, LAYOUT.row);
    this.write(label, indent, y, view.namesWidth - indent - button, view.selection?.row === row ? ink.accent : ink.quiet);
    if (button) this.write('×', view.namesWidth - 15, y, 14, ink.text);
  }

  /**
   * @param {{row: Row, y: number}[]} placed one below the other
   * @param {number[]} ticks
   * @param {boolean} withArrows
   */
  paintRows(placed, ticks, withArrows) {
    const {view} = this;
    if (placed.length === 0) return;
    this.fill(this.ink.paper, 0, placed[0].y, view.width, view.height);
    for (const time of ticks) this.fill(this.ink.line, Math.floor(view.xOf(time)), placed[0].y, 1, view.height);
    this.paintSlices(placed);
    if (withArrows) this.paintArrows();
    this.paintSelection(placed);
    for (const {row, y} of placed) this.paintName(row, y);
  }

  paint() {
    const {pen, view, ink} = this;
    const {times, digits} = this.ticks();
    const pinned = view.pinnedRows();

    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.font = '12px system-ui, sans-serif';
    pen.textBaseline = 'middle';
    this.fill(ink.paper, 0, 0, view.width, view.height);
    this.paintRows(view.scrolledRows(), times, true);
    this.paintRows(pinned, times, false);
    if (pinned.length) this.fill(ink.accent, 0, pinned[0].y - 1, view.width, 1);

    this.fill(ink.paper, 0, 0, view.width, LAYOUT.ruler);
    this.write(`${formatDuration(view.end - view.start)} shown`, 6, 2, view.namesWidth - 6, ink.text);
    for (const time of times) {
      const label = view.model.clock.format(time, digits);
      this.fill(ink.quiet, Math.floor(view.xOf(time)), 6, 1, LAYOUT.ruler - 6);
      if (view.xOf(time) + pen.measureText(label).width + 4 <= view.width) this.write(label, view.xOf(time) + 4, 2, view.width, ink.quiet);
    }
  }
}
