/* global byId, element, swatch */
/* exported CAUSES, bar, causeLabel, clickable, fillSection, makeTable, nameOf */

/**
 * @typedef {(() => void) | undefined} Action what a click does, if anything
 * @typedef {{cells: (Node | string)[], action?: Action}} TableRow
 */

/** @type {Record<string, {color: string, meaning: string}>} */
const CAUSES = {
  throttled: {color: '#9a6bd6', meaning: 'it was out of CPU quota or budget'},
  irq: {color: '#e8a33d', meaning: 'its CPU served interrupts'},
  idle: {color: '#8b95a1', meaning: 'its CPU was idle, or leaving idle'},
  kernel: {color: '#2a9d9a', meaning: 'its CPU ran a kernel thread'},
  unknown: {color: '#b08968', meaning: 'its CPU ran another thread'},
  own: {color: '#4a86d4', meaning: 'its CPU ran a thread of the same cgroup'},
  neighbour: {color: '#e0533d', meaning: 'its CPU ran a thread of another cgroup'},
};

/** @param {{name: string, tid?: number}} thread */
function nameOf(thread) {
  return thread.tid ? `${thread.name} (${thread.tid})` : thread.name;
}

/** @param {string} cause */
function causeLabel(cause) {
  const label = swatch(CAUSES[cause].color, cause);
  label.title = CAUSES[cause].meaning;
  return label;
}

/**
 * @param {number} share from 0 to 1
 * @param {string} color
 */
function bar(share, color = 'var(--bar)') {
  const result = element('div', 'bar');
  result.style.width = `${100 * Math.min(share, 1)}%`;
  result.style.background = share > 0 ? color : 'none';
  return result;
}

/**
 * @template {HTMLElement} Node
 * @param {Node} node
 * @param {Action} action
 */
function clickable(node, action) {
  if (!action) return node;
  node.classList.add('jumps');
  node.tabIndex = 0;
  node.onclick = action;
  node.onkeydown = (event) => event.key !== 'Enter' || action();
  return node;
}

/**
 * @param {string[]} headings those that start with ">" are of numbers
 * @param {TableRow[]} rows
 */
function makeTable(headings, rows) {
  const classes = headings.map((heading) => heading[0] === '>' ? 'number' : '');
  const head = element('tr', '', ...headings.map((heading, i) => element('th', classes[i], heading.replace('>', ''))));
  const body = rows.map(({cells, action}) =>
    clickable(element('tr', '', ...cells.map((cell, i) => element('td', classes[i], cell))), action));
  return element('div', 'table', element('table', '', element('thead', '', head), element('tbody', '', ...body)));
}

/**
 * A section stays hidden until it has something to show. Strings become notes.
 * @param {string} id
 * @param {...(Node | string | false | null)} parts
 */
function fillSection(id, ...parts) {
  byId(id).append(...parts.flatMap((part) => !part ? [] : typeof part === 'string' ? [element('p', 'quiet', part)] : [part]));
  byId(id).hidden = false;
}
