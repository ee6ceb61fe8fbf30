/* global ALL_CPUS, STATE_NAMES, formatCount, hueOf */
/* exported STATE_COLORS, makeGroups */

const STATE_COLORS = {run: '#3f9d5a', wait: '#e0533d', blocked: '#e8a33d', gap: '#8b95a1'};
const STATE_LABELS = {run: 'Running', wait: 'Waiting for a CPU', blocked: 'Uninterruptible sleep'};

/**
 * @typedef {[string, string][]} Fields
 * @typedef {object} Row
 * @property {string} label
 * @property {string} [search] what the filter looks in, beside the label
 * @property {Track<any>} [track] none for a heading
 * @property {Thread} [thread]
 * @property {[number, number]} [range] of a counter's values
 * @property {boolean} [hidden]
 * @property {(index: number) => string} [color]
 * @property {(index: number) => string} [text]
 * @property {(index: number) => {title: string, fields: Fields}} [details]
 * @typedef {{heading: Row, rows: Row[], folded: boolean}} Group
 */

/** @type {Map<string, string>} */
const colorCache = new Map();

/** @param {string} name */
function colorFor(name) {
  let color = colorCache.get(name);
  if (!color) colorCache.set(name, color = `hsl(${hueOf(name)} 48% 72%)`);
  return color;
}

/**
 * @param {Thread} thread
 * @returns {Fields}
 */
function threadFields(thread) {
  return [['Thread', thread.label], ['Process', `${thread.process.name} (${thread.process.pid})`],
    ['Cgroup', thread.cgroup || 'unknown']];
}

/**
 * @param {Thread} thread
 * @param {number} index of a wait, or of the run after one
 * @returns {Fields}
 */
function wakerFields(thread, index) {
  const {items, starts, ends} = thread.states;
  const {waker} = items[items[index]?.kind === 'run' && ends[index - 1] === starts[index] ? index - 1 : index] ?? {};
  if (!waker) return [];
  return [waker === 'preemption' ? ['Began by', waker] : ['Woken by', typeof waker === 'string' ? waker : waker.label]];
}

/**
 * @param {Cpu} cpu
 * @param {number} number
 * @returns {Row[]}
 */
function cpuRows({runs, outcomes, interrupts}, number) {
  /** @type {Row} */
  const row = {
    label: `CPU ${number}`,
    track: runs,
    color: (i) => colorFor(runs.items[i].name),
    text: (i) => runs.items[i].label,
    details: (i) => ({
      title: `${runs.items[i].name} on CPU ${number}`,
      fields: [...threadFields(runs.items[i]), ['Afterwards', STATE_NAMES[outcomes[i]] ?? 'unknown'],
        ...wakerFields(runs.items[i], runs.items[i].states.indexAt(runs.starts[i] + 0.5))],
    }),
  };
  return [row, ...interrupts.map((track, soft) => /** @type {Row} */ ({
    label: `CPU ${number} ${soft ? 'softirq' : 'hardirq'}`,
    track,
    color: (i) => colorFor(track.items[i]),
    text: (i) => track.items[i],
    details: (i) => ({title: track.items[i], fields: []}),
  }))];
}

/**
 * @param {number} cpu
 * @param {Track<Gap>} track
 * @returns {Row}
 */
function gapRow(cpu, track) {
  return {
    label: cpu === ALL_CPUS ? 'Gaps' : `Gaps on CPU ${cpu}`,
    track,
    color: () => STATE_COLORS.gap,
    text: (i) => track.items[i].reason,
    details: (i) => ({title: 'A gap in the trace',
      fields: [['Reason', track.items[i].reason], ['Events lost', formatCount(track.items[i].lost)]]}),
  };
}

/**
 * Large whole numbers keep all their digits.
 * @param {string} json
 * @returns {Fields}
 */
function argumentFields(json) {
  /** @type {(key: string, value: any, context?: {source?: string}) => any} */
  const asWritten = (key, value, context) => typeof value === 'number' ? context?.source ?? value : value;
  return Object.entries(JSON.parse(json || '{}', asWritten)).map(([key, value]) => [key, String(value)]);
}

/**
 * @param {string} label
 * @param {Track<Span>} track
 * @param {Thread} [thread]
 * @returns {Row}
 */
function spanRow(label, track, thread) {
  return {
    label,
    search: thread && `${thread.label} ${thread.cgroup}`,
    track,
    color: (i) => colorFor(track.items[i].name),
    text: (i) => track.items[i].name,
    details: (i) => {
      const span = track.items[i];
      return {title: span.partial ? `${span.name} (only part of it was seen)` : span.name,
        fields: [['Category', span.category], ['Thread', span.thread.label], ...span.arguments.flatMap(argumentFields)]};
    },
  };
}

/**
 * @param {string} name
 * @param {Track<number>} track
 * @returns {Row}
 */
function counterRow(name, track) {
  return {
    label: name,
    track,
    range: [track.items.reduce((a, b) => Math.min(a, b), 0), track.items.reduce((a, b) => Math.max(a, b), 0)],
    color: () => '#7aa7e0',
    text: (i) => String(track.items[i]),
    details: (i) => ({title: name, fields: [['Value', String(track.items[i])]]}),
  };
}

/**
 * @param {Thread} thread
 * @returns {Row[]}
 */
function threadRows(thread) {
  const {states} = thread;
  return [{
    label: thread.label,
    search: thread.cgroup,
    track: states,
    thread,
    color: (i) => STATE_COLORS[states.items[i].kind],
    details: (i) => ({title: STATE_LABELS[states.items[i].kind],
      fields: [...threadFields(thread), ['CPU', String(states.items[i].cpu)], ...wakerFields(thread, i)]}),
  }, ...thread.spans.map((track, depth) => spanRow(depth ? '' : '   spans', track, thread))];
}

/**
 * @param {Process} process
 * @param {number} end of the trace
 */
function waitOf(process, end) {
  let total = 0;
  for (const {states} of process.threads) {
    states.items.forEach(({kind}, i) => total += kind === 'wait' ? Math.min(states.ends[i], end) - states.starts[i] : 0);
  }
  return total;
}

/**
 * The CPUs, and then the processes, those that waited longest first.
 * @param {Model} model
 * @returns {Group[]}
 */
function makeGroups(model) {
  /** @type {(label: string, rows: Row[]) => Group} */
  const group = (label, rows) => ({heading: {label}, folded: false,
    rows: rows.filter((row) => row.track?.items.length || row.thread?.spans.length)});
  const processes = [...model.processes.values()].map((process) => ({process, wait: waitOf(process, model.time)}));

  return [
    group('CPUs', [...[...model.gaps].map(([cpu, track]) => gapRow(cpu, track)), ...model.cpus.flatMap(cpuRows)]),
    ...processes.sort((a, b) => b.wait - a.wait).map(({process}) => group(`${process.name} (${process.pid})`, [
      ...[...process.counters].map(([name, track]) => counterRow(name, track)),
      ...process.async.map((track) => spanRow('async', track)),
      ...process.threads.sort((a, b) => a.tid - b.tid).flatMap(threadRows),
    ])),
  ].filter(({rows}) => rows.length > 0);
}
