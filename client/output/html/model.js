/* global Clock, Reader, Track */
/* exported ALL_CPUS, Model, REASON_NAMES, STATE, SWITCH_STATES */

// These follow timeline-data.c, and the enums of lib/model and lib/analysis/tally.h.
const TAG = {switch: 0, wait: 1, sleep: 2, interrupt: 3, thread: 4, app: 5, counter: 6, gap: 7, clock: 8, unknown: 9};
const APP = {begin: 2, end: 3, asyncBegin: 5, asyncEnd: 7, flowBegin: 8, flowEnd: 10, loss: 11};
const SWITCH_STATES = ['runnable', 'preempted', 'sleeping', 'uninterruptible', 'idle', 'stopped',
  'traced', 'parked', 'exited', 'exited', 'unknown'];
const CAUSE_NAMES = ['throttled', 'irq', 'idle', 'kernel', 'unknown', 'own', 'neighbour'];
const REASON_NAMES = ['memory', 'disk', 'futex', 'lock', 'network', 'pipe', 'timer', 'child', 'stopped', 'other', 'unknown'];
const BEGINNINGS = ['unknown', 'a thread that had exited', 'an interrupt', 'a soft interrupt', 'preemption'];
const ALL_CPUS = 65535;

const STATE = {run: 0, wait: 1, uninterruptible: 2, sleep: 3};
const N_STATES = 4;

/**
 * @typedef {{category: string, name: string, arguments: string[], partial: boolean, thread: Thread}} Span
 * @typedef {{reason: string, lost: number}} Gap
 * @typedef {{pid: number, name: string, threads: Thread[], async: Track<Span>[], counters: Map<string, Track<number>>}} Process
 * @typedef {{runs: Track<Thread>, outcomes: number[], interrupts: Track<string>[]}} Cpu
 * @typedef {{name: string, process: string, cgroup: string}} Identity
 * @typedef {object} Wait
 * @property {number} cpu
 * @property {boolean} partial
 * @property {string} cause the main one
 * @property {number} percent of the wait that had that cause
 * @property {Thread | string} beganBy
 * @property {{who: Thread | string, percent: number}[]} culprits
 */

class Thread {
  /**
   * @param {number} tid
   * @param {Process} process
   * @param {Thread | undefined} predecessor which had its tid before
   */
  constructor(tid, process, predecessor) {
    this.tid = tid;
    this.process = process;
    this.predecessor = predecessor;
    this.isChosen = this.hasWorked = false;
    this.depth = 0;
    /** @type {Track<Identity>} */
    this.identities = new Track();
    /** @type {Track<number>} a STATE and its detail in one number, since there may be millions */
    this.states = new Track();
    /** @type {Track<Span>[]} */
    this.spans = [];
  }

  /**
   * Before it was born, it goes by its last name, since its first is only its creator's.
   * @param {number} time
   */
  identityAt(time) {
    return this.identities.items[this.identities.indexAt(time < this.identities.starts[0] ? Infinity : time)];
  }

  /** @param {number} time */
  labelAt(time) {
    return `${this.identityAt(time).name} (${this.tid})`;
  }

  /** @param {number} index */
  stateOf(index) {
    return this.states.items[index] % N_STATES;
  }

  /**
   * A run's CPU, a sleep's reason, or where a wait's fields are in the data.
   * @param {number} index
   */
  detailOf(index) {
    return Math.floor(this.states.items[index] / N_STATES);
  }
}

/**
 * @template Key, Value
 * @param {Map<Key, Value>} map
 * @param {Key} key
 * @param {() => Value} make
 */
function ensure(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return /** @type {Value} */ (map.get(key));
}

class Model {
  /**
   * @param {Uint8Array} bytes
   * @param {number} origin the boot time at which it starts
   */
  constructor(bytes, origin) {
    this.clock = new Clock(origin);
    /** @type {Cpu[]} */
    this.cpus = [];
    /** @type {Map<number, Process>} */
    this.processes = new Map();
    /** @type {Map<number, Thread>} the latest owner of each tid */
    this.threads = new Map();
    /** @type {Map<number, number>} when the last run, wait or sleep with each tid ended */
    this.lastEnds = new Map();
    /** @type {Map<number, Track<Gap>>} */
    this.gaps = new Map();
    /** @type {Track<Span>} */
    this.marks = new Track();
    /** @type {{from: Thread, start: number, to: Thread, end: number}[]} */
    this.arrows = [];
    /** @type {Map<string, {thread: Thread, time: number}>} */
    this.openFlows = new Map();
    /** @type {Map<string, Track<Span>>} */
    this.openAsync = new Map();
    this.time = 0;

    const reader = this.reader = new Reader(bytes);
    while (reader.at < bytes.length) {
      const tag = reader.number();
      this.time += reader.number();
      this.take(tag, reader);
    }
    // Without a single switch, threads only seem to sleep.
    if (this.cpus.length === 0) for (const thread of this.threads.values()) thread.states = new Track();
  }

  /**
   * @param {number} tid
   * @param {number} time
   */
  threadAt(tid, time) {
    let thread = this.threads.get(tid);
    while (thread?.predecessor && thread.identities.starts[0] > time) thread = thread.predecessor;
    return thread;
  }

  /**
   * @param {Thread} thread
   * @param {number} index of a wait among its states
   * @returns {Wait}
   */
  waitOf(thread, index) {
    const {reader} = this;
    reader.at = thread.detailOf(index);
    const [cpu, partial, cause, percent, beginning, waker, count] = Array.from({length: 7}, () => reader.number());
    const culprits = Array.from({length: count}, () => {
      const [share, tid] = [reader.number(), reader.number()];
      return {percent: share, who: tid ? this.threadAt(tid, thread.states.ends[index]) ?? 'unknown' : reader.text()};
    });
    return {cpu, partial: partial > 0, cause: CAUSE_NAMES[cause], percent, culprits,
      beganBy: this.threadAt(waker, thread.states.starts[index]) ?? BEGINNINGS[beginning]};
  }

  /**
   * @param {number} tag
   * @param {Reader} reader
   */
  take(tag, reader) {
    const first = reader.number();
    if (tag === TAG.switch) this.takeSwitch(first, reader);
    else if (tag === TAG.wait || tag === TAG.sleep) this.takeStretch(first, tag === TAG.wait, reader);
    else if (tag === TAG.interrupt) this.takeInterrupt(first, reader);
    else if (tag === TAG.thread) this.takeThread(first, reader);
    else if (tag === TAG.app) this.takeApp(this.threads.get(first), reader);
    else if (tag === TAG.counter) this.takeCounter(this.threads.get(first), reader.text(), reader.real());
    else if (tag === TAG.gap) this.takeGap(first, reader);
    else if (tag === TAG.clock) this.clock.set(this.time, first, reader.number());
    else if (tag === TAG.unknown) this.takeUnknown(this.threads.get(first), this.time - reader.number());
  }

  /** @param {number} number */
  cpu(number) {
    return this.cpus[number] ??= {runs: new Track(), outcomes: [], interrupts: [new Track(), new Track()]};
  }

  /**
   * @param {number} number
   * @param {Reader} reader
   */
  takeSwitch(number, reader) {
    const cpu = this.cpu(number);
    const prev = reader.number();
    const next = this.threads.get(reader.number());
    const state = reader.number();

    if (cpu.runs.isOpen) cpu.outcomes[cpu.runs.items.length - 1] = state;
    cpu.runs.close(this.time);
    this.threads.get(prev)?.states.close(this.time);
    this.lastEnds.set(prev, this.time);
    if (!next) return;
    cpu.runs.open(this.time, next);
    next.states.open(this.time, number * N_STATES + STATE.run);
    next.hasWorked = true;
  }

  /**
   * A wait or a sleep, which has ended.
   * @param {number} tid
   * @param {boolean} isWait
   * @param {Reader} reader
   */
  takeStretch(tid, isWait, reader) {
    const thread = this.threads.get(tid);
    const end = this.time - reader.number();
    const length = reader.number();
    const start = length ? end - (length - 1) : this.lastEnds.get(tid) ?? 0;
    let item = reader.at * N_STATES + STATE.wait;

    if (isWait) this.skipWait(reader);
    else item = (reader.number() ? STATE.uninterruptible : STATE.sleep) + reader.number() * N_STATES;
    this.lastEnds.set(tid, end);
    if (!thread) return;
    const {states} = thread;
    states.close(Math.max(start, states.starts[states.starts.length - 1]));
    const from = Math.max(start, states.ends[states.ends.length - 1] ?? 0);
    if (from >= end) return;
    states.open(from, item);
    states.close(end);
    thread.hasWorked ||= isWait;
  }

  /**
   * @param {Thread | undefined} thread
   * @param {number} since
   */
  takeUnknown(thread, since) {
    if (!thread?.states.isOpen) return;
    this.cpus[thread.detailOf(thread.states.items.length - 1)].runs.takeBack(since);
    thread.states.takeBack(since);
  }

  /** @param {Reader} reader */
  skipWait(reader) {
    for (let i = 0; i < 6; i++) reader.number();
    for (let count = reader.number(); count > 0; count--) {
      reader.number();
      if (!reader.number()) reader.text();
    }
  }

  /**
   * @param {number} cpu
   * @param {Reader} reader
   */
  takeInterrupt(cpu, reader) {
    const track = this.cpu(cpu).interrupts[reader.number()];
    const begins = reader.number();
    const name = reader.text();
    if (begins) track.open(this.time, name);
    else track.close(this.time);
  }

  /**
   * @param {number} tid
   * @param {Reader} reader
   */
  takeThread(tid, reader) {
    const [pid, isNewOwner, isChosen] = [reader.number(), reader.number(), reader.number()];
    const identity = {name: reader.text(), process: reader.text(), cgroup: reader.text()};
    let thread = this.threads.get(tid);

    if (isNewOwner && tid === pid) this.processes.set(-this.processes.size, this.process(pid)).delete(pid);
    const process = this.process(pid);
    if (!thread || isNewOwner) this.threads.set(tid, thread = new Thread(tid, process, thread));
    else thread.process.threads.splice(thread.process.threads.lastIndexOf(thread), 1);
    process.threads.push(thread);
    thread.process = process;
    thread.isChosen ||= isChosen > 0;
    thread.identities.open(this.time, identity);
    if (tid === pid || !process.name) process.name = identity.process;
  }

  /** @param {number} pid */
  process(pid) {
    return ensure(this.processes, pid, () => ({pid, name: '', threads: [], async: [], counters: new Map()}));
  }

  /**
   * @param {Thread | undefined} thread
   * @param {Reader} reader
   */
  takeApp(thread, reader) {
    const [kind, partial, isMark] = [reader.number(), reader.number() > 0, reader.number() > 0];
    const [category, name, id, values] = [reader.text(), reader.text(), reader.text(), reader.text()];
    if (!thread) return;
    const span = {category, name: kind === APP.loss ? `${id} events lost` : name, arguments: [values], partial, thread};

    if (kind === APP.end) {
      if (thread.depth > 0) this.endSpan(thread.spans[--thread.depth], span);
    } else if (kind === APP.asyncBegin || kind === APP.asyncEnd) {
      this.takeAsync(`${thread.process.pid} ${category} ${name} ${id}`, kind === APP.asyncBegin, span);
    } else if (kind >= APP.flowBegin && kind <= APP.flowEnd) {
      const last = kind === APP.flowBegin ? undefined : this.openFlows.get(id);
      if (last) this.arrows.push({from: last.thread, start: last.time, to: thread, end: this.time});
      if (kind === APP.flowEnd) this.openFlows.delete(id);
      else this.openFlows.set(id, {thread, time: this.time});
    } else {
      const track = isMark ? this.marks : thread.spans[thread.depth] ??= new Track();
      track.open(this.time, span);
      if (kind === APP.begin) thread.depth++;
      else track.close(this.time);
    }
  }

  /**
   * @param {Track<Span>} track
   * @param {Span} end
   */
  endSpan(track, end) {
    const span = track.items[track.items.length - 1];
    if (end.arguments[0]) span.arguments.push(end.arguments[0]);
    span.partial ||= end.partial;
    track.close(this.time);
  }

  /**
   * @param {string} key
   * @param {boolean} begins
   * @param {Span} span
   */
  takeAsync(key, begins, span) {
    const maxLanes = 64;
    const lanes = span.thread.process.async;
    const open = this.openAsync.get(key);

    if (open) this.endSpan(open, {...span, partial: begins});
    this.openAsync.delete(key);
    if (!begins) return;
    const lane = lanes.find((track) => !track.isOpen) ?? (lanes.length < maxLanes ? lanes[lanes.push(new Track()) - 1] : null);
    lane?.open(this.time, span);
    if (lane) this.openAsync.set(key, lane);
  }

  /**
   * @param {Thread | undefined} thread
   * @param {string} name
   * @param {number} value
   */
  takeCounter(thread, name, value) {
    if (thread && Number.isFinite(value)) ensure(thread.process.counters, name, () => new Track()).open(this.time, value);
  }

  /**
   * @param {number} cpu
   * @param {Reader} reader
   */
  takeGap(cpu, reader) {
    const track = ensure(this.gaps, cpu, () => new Track());
    const begins = reader.number();
    const gap = {lost: reader.number(), reason: reader.text()};

    if (begins || !track.isOpen) track.open(this.time, gap);
    track.items[track.items.length - 1] = gap;
    if (!begins) track.close(this.time);
  }
}
