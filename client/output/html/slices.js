/* exported Clock, Reader, Track, unpack */

const NS_PER_DAY = 86400e9;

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
   * Ends the open slice earlier, or removes it if it began no sooner.
   * @param {number} since
   */
  takeBack(since) {
    if (this.isOpen && since <= this.starts[this.starts.length - 1]) for (const list of [this.starts, this.ends, this.items]) list.pop();
    this.close(since);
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

  /**
   * The accepted slice that covers most of a stretch of time. The index is -1 if there is none.
   * @param {(index: number) => boolean} accept is asked only about the longest so far
   */
  longest(accept, start = 0, end = Infinity, length = -1) {
    let index = -1;
    for (let i = this.indexAt(start); i < this.starts.length && this.starts[i] <= end; i++) {
      const covered = Math.min(this.ends[i], end) - Math.max(this.starts[i], start);
      if (covered > length && accept(i)) [index, length] = [i, covered];
    }
    return {index, length};
  }
}

/** Tells the times of a trace as tracectl does: by the local clock, or else in seconds since boot. */
class Clock {
  /** @param {number} origin the boot time at which the trace starts */
  constructor(origin) {
    this.origin = origin;
    /** @type {Track<number>} what to add to a time for its time of day */
    this.offsets = new Track();
  }

  /**
   * @param {number} time
   * @param {number} seconds by the local clock, since the epoch
   * @param {number} ns
   */
  set(time, seconds, ns) {
    this.offsets.open(time, seconds % 86400 * 1e9 + ns - time);
  }

  /** @param {number} time */
  read(time) {
    return time + (this.offsets.items[this.offsets.indexAt(time + 0.5)] ?? this.origin);
  }

  /**
   * @param {number} time
   * @param {number} digits after the point
   */
  format(time, digits = 6) {
    const reading = Math.round(this.read(time));
    const fraction = digits ? `.${String(reading % 1e9).padStart(9, '0').slice(0, digits)}` : '';
    if (this.offsets.items.length === 0) return `${Math.floor(reading / 1e9)}${fraction}`;
    return new Date(Math.floor(reading % NS_PER_DAY / 1e9) * 1000).toISOString().slice(11, 19) + fraction;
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

/** @param {string} base64 of gzip */
async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}
