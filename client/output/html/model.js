/* exported Model, STATE_NAMES, ALL_CPUS, unpack */

// These follow timeline-data.c and lib/model/event.h.
const TAG = {switch: 0, wakeup: 1, migration: 2, interrupt: 3, thread: 4, app: 5, counter: 6, gap: 7, unknown: 8};
const APP = {begin: 2, end: 3, asyncBegin: 5, asyncEnd: 7, flowBegin: 8, flowEnd: 10, loss: 11};
const STATE_NAMES = ['runnable', 'preempted', 'sleeping', 'uninterruptible', 'idle', 'stopped',
  'traced', 'parked', 'exited', 'exited', 'unknown'];
const LAST_RUNNABLE = 1;
const UNINTERRUPTIBLE = 3;
const ALL_CPUS = 65535;

/**
 * @typedef {{kind: 'run' | 'wait' | 'blocked', cpu: number, waker?: Thread | string}} State
 * @typedef {{category: string, name: string, arguments: string[], partial: boolean, thread: Thread}} Span
 * @typedef {{reason: string, lost: number}} Gap
 * @typedef {{pid: number, name: string, threads: Thread[], async: Track<Span>[], counters: Map<string, Track<number>>}} Process
 * @typedef {{runs: Track<Thread>, outcomes: number[], interrupts: Track<string>[]}} Cpu
 */

/**
 * Slices that do not overlap, in order. One that is still open ends at infinity.
 * @template Item
 */
class Track {
  constructor() {
    /** @type {number[]} */
    this.starts = [];
    /** @type {number[]} */
    this.ends = [];
    /** @type {Item[]} */
    this.items = [];
  }

  get isOpen() {
    return this.ends.length > 0 && this.ends[this.ends.length - 1] === Infinity;
  }

  /**
   * @param {number} time
   * @param {Item} item
   */
  open(time, item) {
    this.close(time);
    this.starts.push(time);
    this.ends.push(Infinity);
    this.items.push(item);
  }

  /** @param {number} time */
  close(time) {
    if (this.isOpen) this.ends[this.ends.length - 1] = time;
  }

  /**
   * The first slice that ends at that time or later.
   * @param {number} time
   */
  indexAt(time, low = 0) {
    let high = this.ends.length;
    while (low < high) {
      const middle = (low + high) >>> 1;
      if (this.ends[middle] < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

class Thread {
  /**
   * @param {number} tid
   * @param {Process} process
   */
  constructor(tid, process) {
    this.tid = tid;
    this.process = process;
    this.name = '';
    this.cgroup = '';
    this.depth = 0;
    /** @type {Track<State>} */
    this.states = new Track();
    /** @type {Track<Span>[]} */
    this.spans = [];
  }

  get label() {
    return `${this.name} (${this.tid})`;
  }
}

class Reader {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.view = new DataView(bytes.buffer);
    this.decoder = new TextDecoder();
    this.at = 0;
  }

  number() {
    for (let value = 0, scale = 1; ; scale *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  }

  text() {
    const size = this.number();
    this.at += size;
    return size ? this.decoder.decode(this.bytes.subarray(this.at - size, this.at)) : '';
  }

  real() {
    this.at += 8;
    return this.view.getFloat64(this.at - 8, true);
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
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    /** @type {Cpu[]} */
    this.cpus = [];
    /** @type {Map<number, Process>} */
    this.processes = new Map();
    /** @type {Map<number, Thread>} the latest owner of each tid */
    this.threads = new Map();
    /** @type {Map<number, Track<Gap>>} */
    this.gaps = new Map();
    /** @type {{from: Thread, start: number, to: Thread, end: number}[]} */
    this.arrows = [];
    /** @type {Map<string, {thread: Thread, time: number}>} */
    this.openFlows = new Map();
    /** @type {Map<string, Track<Span>>} */
    this.openAsync = new Map();
    this.time = 0;

    const reader = new Reader(bytes);
    while (reader.at < bytes.length) {
      const tag = reader.number();
      this.time += reader.number();
      this.take(tag, reader);
    }
  }

  /**
   * @param {number} tag
   * @param {Reader} reader
   */
  take(tag, reader) {
    const first = reader.number();
    if (tag === TAG.switch) this.takeSwitch(first, reader);
    else if (tag === TAG.wakeup) this.takeWakeup(first, reader);
    else if (tag === TAG.migration) this.takeMigration(first, this.threads.get(reader.number()));
    else if (tag === TAG.interrupt) this.takeInterrupt(first, reader);
    else if (tag === TAG.thread) this.takeThread(first, reader);
    else if (tag === TAG.app) this.takeApp(this.threads.get(first), reader);
    else if (tag === TAG.counter) this.takeCounter(this.threads.get(first), reader.text(), reader.real());
    else if (tag === TAG.gap) this.takeGap(first, reader);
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
    const prev = this.threads.get(reader.number());
    const next = this.threads.get(reader.number());
    const state = reader.number();

    if (cpu.runs.isOpen) cpu.outcomes.push(state);
    cpu.runs.close(this.time);
    if (state <= LAST_RUNNABLE) prev?.states.open(this.time, {kind: 'wait', cpu: number, waker: 'preemption'});
    else if (state === UNINTERRUPTIBLE) prev?.states.open(this.time, {kind: 'blocked', cpu: number});
    else prev?.states.close(this.time);
    if (!next) return;
    cpu.runs.open(this.time, next);
    next.states.open(this.time, {kind: 'run', cpu: number});
  }

  /**
   * @param {number} cpu
   * @param {Reader} reader
   */
  takeWakeup(cpu, reader) {
    const thread = this.threads.get(reader.number());
    const waker = this.threads.get(reader.number());
    const kind = ['unknown', 'unknown', 'an interrupt', 'a soft interrupt'][reader.number()];
    thread?.states.open(this.time, {kind: 'wait', cpu, waker: waker ?? kind});
  }

  /**
   * @param {number} cpu
   * @param {Thread | undefined} thread
   */
  takeMigration(cpu, thread) {
    const state = thread?.states.isOpen ? thread.states.items.at(-1) : undefined;
    if (state?.kind === 'wait') state.cpu = cpu;
  }

  /**
   * Shortens or removes a wait that the trace does not vouch for.
   * @param {Thread | undefined} thread
   * @param {number} since
   */
  takeUnknown(thread, since) {
    const states = thread?.states;
    const last = states ? states.items.length - 1 : -1;
    if (!states?.isOpen || states.items[last].kind !== 'wait') return;
    if (since > states.starts[last]) states.close(since);
    else for (const list of [states.starts, states.ends, states.items]) list.pop();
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
    const pid = reader.number();
    const isNewOwner = reader.number();
    let thread = this.threads.get(tid);

    if (isNewOwner && tid === pid) this.processes.set(-this.processes.size, this.process(pid)).delete(pid);
    const process = this.process(pid);
    if (!thread || isNewOwner) this.threads.set(tid, thread = new Thread(tid, process));
    else thread.process.threads.splice(thread.process.threads.lastIndexOf(thread), 1);
    process.threads.push(thread);
    thread.process = process;
    thread.name = reader.text();
    const processName = reader.text();
    if (tid === pid || !process.name) process.name = processName;
    thread.cgroup = reader.text();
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
    const kind = reader.number();
    const partial = reader.number() > 0;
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
      const track = thread.spans[thread.depth] ??= new Track();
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
    else if (cpu === ALL_CPUS) for (const thread of this.threads.values()) thread.states.close(this.time);
  }
}

/** @param {string} base64 of gzip */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
