/* global ALL_CPUS, CAUSES, REASON_NAMES, SHADE, STATE, SWITCH_STATES, causeLabel, element, formatCount, shadeFor */
/* exported makeGroups */

/**
 * @typedef {[string, ...(Node | string)[]]} Field
 * @typedef {(thread: Thread, time: number) => Node} Linker makes a link to a thread at a moment
 * @typedef {{title: string, fields: Field[], cpu?: number, waker?: Thread}} Details
 * @typedef {object} Row
 * @property {(time: number) => string} label
 * @property {string} search what the filter looks in
 * @property {'mix' | 'presence' | 'counter' | 'heading'} style a mix shows how much of each pixel's time a slice took
 * @property {Track<any>} track
 * @property {(index: number) => number} shade
 * @property {(index: number) => string} text
 * @property {(index: number, time: number, link: Linker) => Details} details as of that time
 * @property {Thread} [thread] whose states or spans these are
 * @property {number} [cpu] whose runs these are
 * @property {Track<Span>} [spans] the track, if it holds those
 * @property {[number, number]} [range] of a counter's values
 * @property {boolean} [hidden]
 * @typedef {{heading: Row, rows: Row[], folded: boolean}} Group
 */

/**
 * @param {Thread} thread
 * @param {number} time
 * @returns {Field[]}
 */
function threadFields(thread, time) {
  const {process, cgroup} = thread.identityAt(time);
  return [['Thread', thread.labelAt(time)], ['Process', `${process} (${thread.process.pid})`], ['Cgroup', cgroup || 'unknown']];
}

/**
 * What began a thread's wait. Nothing if that is no wait, or is not next to the slice in question.
 * @param {Model} model
 * @param {Thread} thread
 * @param {number} index
 * @param {number} edge the time at which it must begin or end
 * @param {Linker} link
 * @returns {{fields: Field[], waker?: Thread}}
 */
function beginningOf(model, thread, index, edge, link) {
  const {starts, ends} = thread.states;
  if (thread.stateOf(index) !== STATE.wait || (starts[index] !== edge && ends[index] !== edge)) return {fields: []};
  const {beganBy} = model.waitOf(thread, index);
  if (beganBy === 'preemption') return {fields: starts[index] === edge ? [['Began by', beganBy]] : []};
  if (typeof beganBy === 'string') return {fields: [['Woken by', beganBy]]};
  return {fields: [['Woken by', link(beganBy, starts[index])]], waker: beganBy};
}

/**
 * @param {Model} model
 * @param {Thread} thread
 * @param {number} index
 * @param {Linker} link
 * @returns {Details}
 */
function waitDetails(model, thread, index, link) {
  const {cpu, partial, cause, percent, culprits} = model.waitOf(thread, index);
  const [start, end] = [thread.states.starts[index], thread.states.ends[index]];
  const behind = culprits.map(({who, percent: share}) => {
    if (typeof who === 'string') return element('span', 'listed', `${who} ${share || '<1'}%`);
    const run = who.states.longest((i) => who.stateOf(i) === STATE.run, start, end).index;
    const time = run < 0 ? start : Math.max(who.states.starts[run], start) + 1;
    return element('span', 'listed', link(who, time), ` ${share || '<1'}%`);
  });
  return {
    title: partial ? 'Waiting for a CPU (only part of it was seen)' : 'Waiting for a CPU',
    cpu,
    fields: [['CPU', String(cpu)], ['Cause', causeLabel(cause), ` ${percent}%: ${CAUSES[cause].meaning}`],
      ...(behind.length ? [/** @type {Field} */ (['Behind', ...behind])] : []),
      ...beginningOf(model, thread, index, start, link).fields],
  };
}

/**
 * @param {Model} model
 * @param {Thread} thread
 * @param {number} index
 * @param {Linker} link
 * @returns {Details}
 */
function stateDetails(model, thread, index, link) {
  const detail = thread.detailOf(index);
  if (thread.stateOf(index) === STATE.wait) return waitDetails(model, thread, index, link);
  if (thread.stateOf(index) === STATE.run) {
    const {fields} = beginningOf(model, thread, index - 1, thread.states.starts[index], link);
    return {title: 'Running', cpu: detail, fields: [['CPU', String(detail)], ...fields]};
  }
  const {fields, waker} = beginningOf(model, thread, index + 1, thread.states.ends[index], link);
  return {title: thread.stateOf(index) === STATE.sleep ? 'Asleep' : 'Asleep, uninterruptibly', waker,
    fields: [['Reason', REASON_NAMES[detail]], ...fields]};
}

/**
 * @param {string} label
 * @param {Row['style']} style
 * @param {Track<any>} track
 * @param {(index: number) => string} text
 * @param {Partial<Row>} rest
 * @returns {Row}
 */
function makeRow(label, style, track, text, rest = {}) {
  return {label: () => label, search: label, style, track, text, shade: (i) => shadeFor(text(i)),
    details: (i) => ({title: text(i), fields: []}), ...rest};
}

/**
 * @param {Model} model
 * @param {Cpu} cpu
 * @param {number} number
 */
function cpuRows(model, {runs, outcomes, interrupts}, number) {
  /** @type {(index: number) => number} */
  const middle = (i) => (runs.starts[i] + runs.ends[i]) / 2;
  return [
    makeRow(`CPU ${number}`, 'mix', runs, (i) => runs.items[i].labelAt(middle(i)), {
      cpu: number,
      shade: (i) => shadeFor(runs.items[i].identityAt(middle(i)).name, runs.items[i].tid),
      details: (i, time, link) => {
        const thread = runs.items[i];
        const {fields} = beginningOf(model, thread, thread.states.indexAt(runs.starts[i] + 0.5) - 1, runs.starts[i], link);
        return {title: `${thread.identityAt(time).name} on CPU ${number}`, fields: [['Thread', link(thread, time)],
          ...threadFields(thread, time).slice(1), ['Afterwards', SWITCH_STATES[outcomes[i]] ?? 'unknown'], ...fields]};
      },
    }),
    ...interrupts.map((track, soft) => makeRow(`CPU ${number} ${soft ? 'softirq' : 'hardirq'}`, 'mix', track, (i) => track.items[i])),
  ];
}

/**
 * @param {number} cpu
 * @param {Track<Gap>} track
 */
function gapRow(cpu, track) {
  return makeRow(cpu === ALL_CPUS ? 'Gaps' : `Gaps on CPU ${cpu}`, 'presence', track, (i) => track.items[i].reason, {
    shade: () => SHADE.gap,
    details: (i) => ({title: 'A gap in the trace',
      fields: [['Reason', track.items[i].reason], ['Events lost', formatCount(track.items[i].lost)]]}),
  });
}

/**
 * Large whole numbers keep all their digits.
 * @param {string} json
 * @returns {Field[]}
 */
function argumentFields(json) {
  /** @type {(key: string, value: any, context?: {source?: string}) => any} */
  const asWritten = (key, value, context) => typeof value === 'number' ? context?.source ?? value : value;
  return Object.entries(JSON.parse(json || '{}', asWritten)).map(([key, value]) => [key, String(value)]);
}

/**
 * @param {string} label
 * @param {Track<Span>} track
 * @param {Partial<Row>} rest
 */
function spanRow(label, track, rest = {}) {
  return makeRow(label, 'presence', track, (i) => track.items[i].name, {
    spans: track,
    details: (i, time, link) => {
      const span = track.items[i];
      return {title: span.partial ? `${span.name} (only part of it was seen)` : span.name,
        fields: [['Category', span.category], ['Thread', link(span.thread, time)], ...span.arguments.flatMap(argumentFields)]};
    },
    ...rest,
  });
}

/**
 * @param {string} name
 * @param {Track<number>} track
 */
function counterRow(name, track) {
  const [least, most] = [Math.min, Math.max].map((choose) => track.items.reduce((a, b) => choose(a, b)));
  return makeRow(name, 'counter', track, (i) => String(track.items[i]), {
    range: [Math.min(least, 0), Math.max(most, 0)],
    details: (i) => ({title: `${name}: ${track.items[i]}`, fields: [['Range in the trace', `${least} to ${most}`]]}),
  });
}

/**
 * A culprit is named only if it had most of the wait.
 * @param {Wait} wait
 * @param {number} end
 */
function waitText({cause, culprits: [first]}, end) {
  if (first?.percent > 50) return `behind ${typeof first.who === 'string' ? first.who : first.who.labelAt(end)}`;
  return cause === 'throttled' || cause === 'idle' ? cause : 'behind several';
}

/**
 * @param {Model} model
 * @param {Thread} thread
 */
function threadRows(model, thread) {
  const search = thread.identities.items.map(({name, cgroup}) => `${name} (${thread.tid})\n${cgroup}`).join('\n');
  /** @type {(index: number) => string} */
  const text = (i) => thread.stateOf(i) === STATE.run ? `CPU ${thread.detailOf(i)}`
    : thread.stateOf(i) === STATE.wait ? waitText(model.waitOf(thread, i), thread.states.ends[i])
      : REASON_NAMES[thread.detailOf(i)].replace('unknown', '');
  return [
    makeRow('', 'mix', thread.states, text, {
      thread,
      search,
      label: (time) => thread.labelAt(time),
      shade: (i) => thread.stateOf(i),
      details: (i, time, link) => {
        const details = stateDetails(model, thread, i, link);
        return {...details, fields: [...details.fields, ...threadFields(thread, time)]};
      },
    }),
    ...thread.spans.map((track, depth) => spanRow(depth ? '' : '   spans', track, {thread, search: `spans\n${search}`})),
  ];
}

/** @param {Process} process */
function waitOf({threads}) {
  let total = 0;
  for (const thread of threads) {
    const {starts, ends} = thread.states;
    for (let i = 0; i < starts.length; i++) total += thread.stateOf(i) === STATE.wait ? ends[i] - starts[i] : 0;
  }
  return total;
}

/**
 * The CPUs, and then the processes: by importance, and otherwise those that waited longest first.
 * @param {Model} model
 * @param {(thread: Thread) => number} importance
 * @returns {Group[]}
 */
function makeGroups(model, importance) {
  /** @type {(label: string, rows: Row[]) => Group} */
  const group = (label, rows) => ({heading: makeRow(label, 'heading', model.marks, () => ''), folded: false,
    rows: rows.filter((row) => row.track.items.length || row.thread)});
  const processes = [...model.processes.values()].map((process) =>
    ({process, wait: waitOf(process), rank: process.threads.reduce((most, thread) => Math.max(most, importance(thread)), 0)}));

  return [
    group('Host', [spanRow('Marks', model.marks), ...[...model.gaps].map(([cpu, track]) => gapRow(cpu, track)),
      ...model.cpus.flatMap((cpu, number) => cpuRows(model, cpu, number))]),
    ...processes.sort((a, b) => b.rank - a.rank || b.wait - a.wait).map(({process}) => group(`${process.name} (${process.pid})`, [
      ...[...process.counters].map(([name, track]) => counterRow(name, track)),
      ...process.async.map((track) => spanRow('async', track)),
      ...process.threads.filter((thread) => thread.hasWorked || thread.spans.length)
        .sort((a, b) => a.tid - b.tid).flatMap((thread) => threadRows(model, thread)),
    ])),
  ].filter(({rows}) => rows.length > 0);
}
