'use strict';
/* global element, formatCount, formatDuration, hueOf, swatch */
/* exported FlameGraph */

/**
 * @typedef {object} FlameData
 * @property {string} summary
 * @property {{function: string, module: string}[]} frames
 * @property {{thread: string, frames: number[], state: string, leaf: string, ns: number, samples: number}[]} rows
 *   Each has its outermost frame first. The leaf names its state, or is empty.
 *
 * @typedef {object} FlameNode
 * @property {string} name
 * @property {string} module
 * @property {FlameNode | null} parent
 * @property {Map<string, FlameNode>} children
 * @property {number} ns
 * @property {number} samples
 * @property {Record<string, number>} states
 */

const FLAME_ROW_HEIGHT = 20;
/** @type {Record<string, [number, number]>} The hue and the saturation of each state. */
const FLAME_COLORS = {running: [28, 90], waiting: [355, 85], asleep: [208, 75], unknown: [0, 0]};

/**
 * @param {FlameNode | null} parent
 * @param {string} name
 * @param {string} module
 * @returns {FlameNode}
 */
function flameChild(parent, name, module) {
  const key = `${name}\0${module}`;
  const node = parent?.children.get(key) ?? {name, module, parent, children: new Map(), ns: 0, samples: 0, states: {}};
  parent?.children.set(key, node);
  return node;
}

/** @param {FlameData} data */
function buildFlameTree(data) {
  const root = flameChild(null, 'all', '');
  for (const row of data.rows) {
    let leaf = flameChild(root, row.thread, '');
    for (const number of row.frames) leaf = flameChild(leaf, data.frames[number].function, data.frames[number].module);
    if (row.leaf) leaf = flameChild(leaf, row.leaf, '');
    for (let /** @type {FlameNode | null} */ node = leaf; node; node = node.parent) {
      node.ns += row.ns;
      node.samples += row.samples;
      node.states[row.state] = (node.states[row.state] ?? 0) + row.ns;
    }
  }
  return root;
}

/**
 * That of its main state. The kernel's frames are paler.
 * @param {FlameNode} node
 */
function flameColor(node) {
  const [state] = Object.entries(node.states).reduce((a, b) => b[1] > a[1] ? b : a, ['unknown', 0]);
  const [hue, saturation] = FLAME_COLORS[state];
  const shade = hueOf(node.name) / 360;
  return `hsl(${hue + 16 * shade - 6} ${saturation}% ${(node.module === '[kernel]' ? 82 : 64) + 8 * shade}%)`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function flameShare(part, whole) {
  return `${(100 * part / Math.max(whole, 1)).toFixed(1)}%`;
}

class FlameGraph {
  /**
   * @param {HTMLElement} container
   * @param {FlameData} data
   */
  constructor(container, data) {
    this.root = buildFlameTree(data);
    this.zoomed = this.root;
    /** @type {WeakMap<EventTarget, FlameNode>} */
    this.nodes = new WeakMap();
    this.search = Object.assign(element('input', ''), {type: 'search', placeholder: 'Search functions', ariaLabel: 'Search functions'});
    this.reset = element('button', '', 'Reset zoom');
    this.matches = element('output', 'flame-matches');
    this.detail = element('div', 'flame-detail', 'Callers are above. Click a function to zoom in.');
    this.graph = element('div', 'flame-graph');
    const legend = element('span', 'flame-legend', ...Object.entries(FLAME_COLORS)
      .filter(([state]) => this.root.states[state])
      .map(([state, [hue, saturation]]) => swatch(`hsl(${hue} ${saturation}% 68%)`, state)));
    container.append(element('p', 'flame-summary', data.summary),
      element('div', 'flame-tools', this.search, this.reset, this.matches, legend, this.detail), this.graph);

    this.search.addEventListener('input', () => this.draw());
    this.reset.addEventListener('click', () => this.zoomTo(this.root));
    this.graph.addEventListener('click', (event) => this.zoomTo(this.nodeOf(event) ?? this.zoomed));
    for (const type of ['pointerover', 'focusin']) this.graph.addEventListener(type, (event) => this.describe(this.nodeOf(event)));
    container.addEventListener('keydown', (event) => {
      if (event.key === 'Escape' && event.target !== this.search) this.zoomTo(this.root);
    });
    new ResizeObserver(() => requestAnimationFrame(() => this.graph.clientWidth === this.width || this.draw())).observe(container);
    this.width = 0;
    this.draw();
  }

  /** @param {Event} event */
  nodeOf(event) {
    return event.target ? this.nodes.get(event.target) : undefined;
  }

  /** @param {FlameNode} node */
  zoomTo(node) {
    this.zoomed = node;
    this.draw()?.focus({preventScroll: true});
  }

  /** @param {FlameNode} node */
  label(node) {
    const states = Object.entries(node.states).map(([state, ns]) => `${formatDuration(ns)} ${state}`);
    return `${node.name}${node.module ? ` in ${node.module}` : ''}: ${flameShare(node.ns, this.root.ns)} of all, ` +
      `${states.join(', ')}; samples: ${formatCount(node.samples)}`;
  }

  /** @param {FlameNode | undefined} node */
  describe(node) {
    if (node) this.detail.textContent = this.label(node);
  }

  /** @param {FlameNode} node */
  isFound(node) {
    return this.search.value !== '' && node !== this.root && node.name.toLowerCase().includes(this.search.value.toLowerCase());
  }

  /**
   * The time within the functions that match, each nanosecond once.
   * @param {FlameNode} node
   * @returns {number}
   */
  foundTime(node) {
    return this.isFound(node) ? node.ns : [...node.children.values()].reduce((sum, child) => sum + this.foundTime(child), 0);
  }

  /** Returns the box of the node that it has zoomed to. */
  draw() {
    /** @type {HTMLElement[]} */
    const boxes = [];
    let deepest = 0;
    /** @type {(node: FlameNode, depth: number, left: number, width: number, className: string) => void} */
    const addBox = (node, depth, left, width, className) => {
      const box = element('button', `${className}${this.isFound(node) ? ' found' : ''}`, width * this.width > 24 ? node.name : '');
      box.title = this.label(node);
      box.style.cssText = `top: ${depth * FLAME_ROW_HEIGHT}px; left: ${100 * left}%; width: ${100 * width}%; background: ${flameColor(node)}`;
      this.nodes.set(box, node);
      boxes.push(box);
      deepest = Math.max(deepest, depth);
    };
    /** @type {(node: FlameNode, depth: number, left: number) => void} */
    const addTree = (node, depth, left) => {
      if (node.ns / this.zoomed.ns * this.width < 1) return;
      addBox(node, depth, left, node.ns / this.zoomed.ns, '');
      for (const child of [...node.children.values()].sort((a, b) => b.ns - a.ns)) {
        addTree(child, depth + 1, left);
        left += child.ns / this.zoomed.ns;
      }
    };

    const above = [];
    for (let node = this.zoomed.parent; node; node = node.parent) above.unshift(node);
    this.width = this.graph.clientWidth;
    above.forEach((node, depth) => addBox(node, depth, 0, 1, 'above'));
    if (this.zoomed.ns > 0) addTree(this.zoomed, above.length, 0);
    this.graph.replaceChildren(...boxes);
    this.graph.style.height = `${(deepest + 1) * FLAME_ROW_HEIGHT}px`;
    this.reset.disabled = this.zoomed === this.root;
    const found = this.search.value ? this.foundTime(this.root) : 0;
    this.matches.value = !this.search.value ? ''
      : found ? `${formatDuration(found)} matches, ${flameShare(found, this.root.ns)} of all` : 'Nothing matches';
    return boxes.at(above.length);
  }
}
