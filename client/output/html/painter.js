/* global formatDuration */
/* exported LAYOUT, paint */

const LAYOUT = {names: 230, row: 20, ruler: 24, hideButton: 20};
const INK = {text: '#1c2530', quiet: '#5b6775', line: '#e6eaef', heading: '#eef1f5', selected: '#1558d6'};

/** @typedef {CanvasRenderingContext2D} Pen */

/**
 * Slices that share a pixel are skipped, and neighbours of one colour filled together.
 * @param {Pen} pen
 * @param {Timeline} view
 * @param {Row} row
 * @param {number} y
 */
function paintSlices(pen, view, {track, color, text, range}, y) {
  const full = LAYOUT.row - 4;
  let pending = {color: '', left: 0, right: 0, height: 0};
  const fill = () => {
    pen.fillStyle = pending.color;
    pen.fillRect(pending.left, y + 2 + full - pending.height, pending.right - pending.left, pending.height);
  };
  if (!track || !color) return;

  for (let i = track.indexAt(view.start); i < track.starts.length && track.starts[i] <= view.end;) {
    const left = Math.max(Math.floor(view.xOf(track.starts[i])), LAYOUT.names, pending.right);
    const right = Math.max(Math.min(Math.floor(view.xOf(Math.min(track.ends[i], view.length))), view.width), left + 1);
    const height = range ? Math.max(1, Math.round(full * (track.items[i] - range[0]) / (range[1] - range[0] || 1))) : full;
    const label = right - left > 30 && text?.(i);

    if (label || pending.color !== color(i) || pending.right !== left || pending.height !== height) {
      fill();
      pending = {color: color(i), left, right, height};
    }
    pending.right = right;
    if (label) {
      pending.right -= range ? 0 : 1;
      fill();
      pending = {color: '', left: right, right, height: 0};
      paintText(pen, label, left + 3, y, right - left - 6, INK.text);
    }
    i = track.indexAt(view.timeAt(right), i + 1);
  }
  fill();
}

/**
 * @param {Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y of its row
 * @param {number} room
 * @param {string} color
 */
function paintText(pen, text, x, y, room, color) {
  const fits = Math.floor(room / 7);
  pen.fillStyle = color;
  pen.fillText(text.length > fits ? `${text.slice(0, fits - 1)}…` : text, x, y + LAYOUT.row / 2 + 1, room);
}

/** @param {Timeline} view */
function tickTimes(view) {
  const least = Math.max(1, 130 * (view.end - view.start) / (view.width - LAYOUT.names));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const times = [];
  for (let time = Math.ceil(view.start / step) * step; time <= view.end; time += step) times.push(time);
  return {times, digits: Math.max(0, 9 - Math.floor(Math.log10(step)))};
}

/**
 * @param {Pen} pen
 * @param {Timeline} view
 */
function paintArrows(pen, view) {
  const most = 500;
  const {arrows} = view.model;
  pen.strokeStyle = pen.fillStyle = INK.text;
  for (let i = 0, shown = 0; i < arrows.length && shown < most; i++) {
    const {from, start, to, end} = arrows[i];
    if (start > view.end || end < view.start) continue;
    const [fromY, toY] = [view.middleOf(from), view.middleOf(to)];
    if (fromY === null || toY === null) continue;
    shown++;
    pen.beginPath();
    pen.moveTo(view.xOf(start), fromY);
    pen.lineTo(view.xOf(end), toY);
    pen.stroke();
    pen.fillRect(view.xOf(end) - 2, toY - 2, 5, 5);
  }
}

/**
 * @param {Pen} pen
 * @param {Timeline} view
 * @param {Row} row
 * @param {number} y
 */
function paintName(pen, view, row, y) {
  pen.fillStyle = row.track ? '#fff' : INK.heading;
  pen.fillRect(0, y, row.track ? LAYOUT.names : view.width, LAYOUT.row);
  if (!row.track) {
    paintText(pen, `${view.groupOf(row)?.folded ? '▸' : '▾'} ${row.label}`, 6, y, view.width - 12, INK.text);
    return;
  }
  paintText(pen, row.label, 20, y, LAYOUT.names - 20 - LAYOUT.hideButton, view.selection?.row === row ? INK.selected : INK.quiet);
  if (view.hovered === row) paintText(pen, '×', LAYOUT.names - 15, y, 14, INK.text);
}

/**
 * @param {Pen} pen
 * @param {Timeline} view
 */
function paint(pen, view) {
  const first = Math.floor(view.scrolled / LAYOUT.row);
  const rows = view.rows.slice(first, first + Math.ceil(view.height / LAYOUT.row) + 1);
  const {times, digits} = tickTimes(view);
  const {selection} = view;

  pen.clearRect(0, 0, view.width, view.height);
  pen.font = '12px system-ui, sans-serif';
  pen.textBaseline = 'middle';
  pen.fillStyle = INK.line;
  for (const time of times) pen.fillRect(Math.floor(view.xOf(time)), 0, 1, view.height);
  rows.forEach((row, i) => paintSlices(pen, view, row, view.topOf(first + i)));
  paintArrows(pen, view);
  if (selection) {
    const left = Math.max(view.xOf(selection.start), 0);
    const width = Math.max(Math.min(view.xOf(selection.end), view.width + 5) - left, 2);
    pen.fillStyle = `${INK.selected}14`;
    pen.strokeStyle = INK.selected;
    if (selection.end >= view.start) pen.fillRect(left, 0, width, view.height);
    if (selection.end >= view.start) pen.strokeRect(left, view.topOf(view.rows.indexOf(selection.row)) + 1, width, LAYOUT.row - 2);
  }
  rows.forEach((row, i) => paintName(pen, view, row, view.topOf(first + i)));

  pen.fillStyle = '#fff';
  pen.fillRect(0, 0, view.width, LAYOUT.ruler);
  paintText(pen, `${formatDuration(view.end - view.start)} shown`, 6, 2, LAYOUT.names, INK.text);
  for (const time of times) paintText(pen, `+${(time / 1e9).toFixed(digits)} s`, view.xOf(time), 2, 125, INK.quiet);
}
