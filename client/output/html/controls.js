/* global LAYOUT, byId, element, formatCount, formatDuration, makeTable, printable */
/* exported listenToControls, showMatches */

const SHIFT_FACTOR = 4;
const CLICK_SLACK = 5;
const MATCHES_SHOWN = 8;

/**
 * Says what the filter has found, with the longest of the spans and marks.
 * @param {Timeline} view
 */
function showMatches(view) {
  /** @type {{row: Row, index: number, start: number, length: number}[]} */
  const longest = [];
  let count = 0;
  for (const row of view.found.keys()) {
    row.track.starts.forEach((start, index) => {
      if (view.isPassedOver(row, index)) return;
      const length = Math.min(row.track.ends[index], view.length) - start;
      count++;
      if (longest.length === MATCHES_SHOWN && length <= longest[MATCHES_SHOWN - 1].length) return;
      longest.push({row, index, start, length});
      longest.sort((a, b) => b.length - a.length).splice(MATCHES_SHOWN);
    });
  }
  const wanted = view.filter.value.trim();
  const message = count > MATCHES_SHOWN ? `${formatCount(count)} spans and marks match. These are the longest.`
    : wanted && view.rows.length === 0 ? `No thread, cgroup, span or mark matches “${wanted}”.` : '';
  const rows = longest.map(({row, index, start, length}) => ({
    action: () => view.jump(start, start + length, row, index),
    cells: [view.model.clock.format(start, 3), length ? formatDuration(length) : '', row.text(index),
      row.spans?.items[index].thread.labelAt(start) ?? ''],
  }));
  byId('matches').replaceChildren(...message ? [element('p', 'quiet', message)] : [],
    ...count ? [makeTable(['Time', '>Length', 'Span or mark', 'Thread'], rows)] : []);
}

/**
 * @param {Timeline} view
 * @param {PointerEvent} event
 */
function showTooltip(view, {offsetX: x, offsetY: y, clientX, clientY, buttons, pointerType}) {
  const tooltip = byId('tooltip');
  const row = buttons || pointerType === 'touch' ? undefined : view.rowAt(y);
  const index = row ? view.sliceAt(row, x) : -1;
  let text = row && row.style !== 'heading' && x < view.namesWidth ? row.label(view.namingTime).trim() : '';

  if (row && index >= 0) {
    const length = Math.min(row.track.ends[index], view.length) - row.track.starts[index];
    const {title} = row.details(index, view.timeAt(x), () => element('span', ''));
    text = length && row.style !== 'counter' ? `${title}, ${formatDuration(length)}` : title;
  }
  if (row?.style === 'counter' && index >= 0) {
    const values = row.track.items.slice(row.track.indexAt(view.timeAt(x - 1)), row.track.indexAt(view.timeAt(x + 1)) + 1);
    const [least, most] = [Math.min, Math.max].map((choose) => values.reduce((a, b) => choose(a, b)));
    if (least < most) text = `${row.label(0)}: ${least} to ${most}`;
  }
  tooltip.hidden = !text;
  tooltip.textContent = printable(text);
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, innerWidth - tooltip.offsetWidth - 20))}px`;
  tooltip.style.top = `${clientY + 16}px`;
}

/**
 * @param {Timeline} view
 * @param {MouseEvent} event
 */
function onClick(view, {offsetX: x, offsetY: y}) {
  const row = view.rowAt(y);
  const group = row && view.groupOf(row);

  if (!row || !group) return;
  if (row.style !== 'heading' && x >= view.namesWidth) {
    view.select(row, view.sliceAt(row, x), view.timeAt(x));
    view.onChange(true);
    return;
  }
  if (row.style === 'heading') group.folded = !group.folded;
  else row.hidden = view.hovered === row && x >= view.namesWidth - LAYOUT.hideButton;
  view.listRows();
}

/**
 * One pointer drags, and two pinch. The browser itself scrolls the rows under a finger.
 * @param {Timeline} view
 * @param {{x?: number}} hover is told where the pointer is over the plot
 */
function listenToPointers(view, hover) {
  const {canvas} = view;
  /** @type {Map<number, {x: number, y: number}>} */
  const pressed = new Map();
  let dragged = 0;

  canvas.onpointerdown = (event) => {
    dragged = pressed.size ? CLICK_SLACK : 0;
    pressed.set(event.pointerId, {x: event.offsetX, y: event.offsetY});
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointerup = canvas.onpointercancel = (event) => pressed.delete(event.pointerId);
  canvas.onpointermove = (event) => {
    const {offsetX: x, offsetY: y} = event;
    const last = pressed.get(event.pointerId);
    const [, other] = [...pressed].find(([id]) => id !== event.pointerId) ?? [];
    const row = event.pointerType === 'touch' ? undefined : view.rowAt(y);

    hover.x = x >= view.namesWidth ? x : undefined;
    if (row !== view.hovered) view.redraw();
    view.hovered = row;
    showTooltip(view, event);
    if (!last) return;
    pressed.set(event.pointerId, {x, y});
    dragged += Math.abs(x - last.x) + Math.abs(y - last.y);
    if (other) view.zoom(Math.max(Math.abs(last.x - other.x), 20) / Math.max(Math.abs(x - other.x), 20), other.x);
    else view.pan(last.x - x);
    if (event.pointerType !== 'touch') view.scroller.scrollTop += last.y - y;
  };
  canvas.onpointerleave = () => {
    hover.x = view.hovered = undefined;
    byId('tooltip').hidden = true;
    view.redraw();
  };
  canvas.onclick = (event) => dragged < CLICK_SLACK && onClick(view, event);
  canvas.addEventListener('wheel', (event) => {
    if (event.offsetX < view.namesWidth) return;
    event.preventDefault();
    if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) view.pan(event.deltaX);
    else view.zoom(1.002 ** (event.deltaY * (event.shiftKey ? SHIFT_FACTOR : 1)), event.offsetX);
  }, {passive: false});
}

/**
 * @param {Timeline} view
 * @param {{x?: number}} hover
 */
function listenToKeys(view, hover) {
  const help = /** @type {HTMLDialogElement} */ (byId('help'));

  addEventListener('keydown', (event) => {
    const speed = event.shiftKey ? SHIFT_FACTOR : 1;
    /** @type {Record<string, () => void>} */
    const actions = {
      'w': () => view.zoom(0.85 ** speed, hover.x),
      's': () => view.zoom(0.85 ** -speed, hover.x),
      'a': () => view.pan(-60 * speed),
      'd': () => view.pan(60 * speed),
      '0': () => view.show(0, view.length, true),
      '?': () => help.open ? help.close() : help.showModal(),
    };
    if (event.target === view.filter && event.key === 'Enter') view.canvas.focus({preventScroll: true});
    if (!(event.target instanceof HTMLInputElement) && !event.ctrlKey && !event.metaKey && !event.altKey) actions[event.key.toLowerCase()]?.();
  });
  byId('help-button').onclick = () => help.showModal();
}

/** @param {Timeline} view */
function listenToControls(view) {
  /** @type {{x?: number}} */
  const hover = {};

  listenToPointers(view, hover);
  listenToKeys(view, hover);
  view.filter.oninput = () => {
    view.listRows();
    view.onChange(false);
  };
  view.scroller.onscroll = () => view.redraw();
  byId('fit').onclick = () => view.show(0, view.length, true);
  byId('unhide').onclick = () => {
    for (const row of view.allRows) row.hidden = false;
    view.listRows();
  };
  matchMedia('(prefers-color-scheme: dark)').onchange = () => {
    view.painter.takeColors();
    view.redraw();
  };
}
