/* global hueOf */
/* exported Pixels, SHADE, shadeFor */

// The first four are the numbers of a thread's states, and are stacked in this order.
const SHADE = {run: 0, wait: 1, uninterruptible: 2, sleep: 3, gap: 4, dim: 5, counter: 6, spread: 7};
const FIRST_HUE = 8;
const N_HUES = 20;
const N_SHADES = FIRST_HUE + N_HUES;

/** @type {Map<string, number>} */
const hueCache = new Map();

/**
 * @param {string} name
 * @param {number} id tells apart those of one name
 */
function shadeFor(name, id = 0) {
  let hue = hueCache.get(name);
  if (hue === undefined) hueCache.set(name, hue = hueOf(name));
  return FIRST_HUE + (hue + 7 * id) % N_HUES;
}

/**
 * The slices of the rows in view, one column of pixels at a time. A column may hold thousands, so
 * it is made from all of them and not from any one.
 */
class Pixels {
  constructor() {
    this.canvas = document.createElement('canvas');
    this.pen = /** @type {Pen} */ (this.canvas.getContext('2d'));
    this.image = new ImageData(1, 1);
    this.words = new Uint32Array(1);
    this.palette = new Uint32Array(N_SHADES);
    this.sums = new Float64Array(N_SHADES);
    /** @type {Map<Row, Uint8Array>} */
    this.shades = new Map();
    this.start = this.perColumn = 0;
  }

  /** @param {(name: string) => string} property of the page's style */
  takeColors(property) {
    const hues = Array.from({length: N_HUES}, (_, i) => `hsl(${360 * i / N_HUES} ${property('tone')})`);
    const bytes = new Uint8Array(this.palette.buffer);
    [...Object.keys(SHADE).map(property), ...hues].forEach((color, shade) => {
      // A canvas spells any colour as #rrggbb.
      this.pen.fillStyle = color;
      bytes.set([1, 3, 5].map((at) => parseInt(String(this.pen.fillStyle).slice(at, at + 2), 16)).concat(255), 4 * shade);
    });
  }

  /**
   * @param {number} width
   * @param {number} height
   * @param {number} start the time at the left edge
   * @param {number} end
   */
  clear(width, height, start, end) {
    if (this.image.width !== width || this.image.height !== height) {
      [this.canvas.width, this.canvas.height] = [width, height];
      this.image = new ImageData(width, height);
      this.words = new Uint32Array(this.image.data.buffer);
    }
    this.words.fill(0);
    [this.start, this.perColumn] = [start, (end - start) / width];
  }

  finish() {
    this.pen.putImageData(this.image, 0, 0);
    return this.canvas;
  }

  /**
   * @param {number} x
   * @param {number} bottom
   * @param {number} from how far above the bottom
   * @param {number} to
   * @param {number} shade
   */
  fill(x, bottom, from, to, shade) {
    const {width, height} = this.image;
    for (let y = Math.max(bottom - to, 0); y < Math.min(bottom - from, height); y++) this.words[y * width + x] = this.palette[shade];
  }

  /**
   * Stacks the sums. The shortest slice still shows if the column has nothing else.
   * @param {number} x
   * @param {number} bottom
   * @param {number} height
   * @param {number} whole the time that fills the column
   */
  stack(x, bottom, height, whole) {
    const {sums} = this;
    for (let shade = 0, sum = 0, from = 0; shade < N_SHADES; shade++) {
      if (sums[shade] === 0) continue;
      sum += sums[shade];
      sums[shade] = 0;
      const to = Math.min(Math.max(Math.round(height * sum / whole), 1), height);
      this.fill(x, bottom, from, to, shade);
      from = to;
    }
  }

  /**
   * @param {Row} row
   * @param {(index: number) => number} shadeOf is asked once for each slice, until the shades are cleared
   * @param {number} bottom
   * @param {number} height
   */
  addSlices(row, shadeOf, bottom, height) {
    const {starts, ends} = row.track;
    const {sums, perColumn} = this;
    const shades = this.shades.get(row) ?? new Uint8Array(starts.length).map((_, i) => shadeOf(i));
    // So that an instant counts for something, even at the very end.
    const least = perColumn / 1e6;
    this.shades.set(row, shades);

    for (let x = 0, i = row.track.indexAt(this.start); x < this.image.width && i < starts.length; x++) {
      const left = this.start + x * perColumn;
      const right = left + perColumn + least;
      let covered = 0;
      for (; i < starts.length && starts[i] <= right; i++) {
        const part = Math.max(Math.min(ends[i], right) - Math.max(starts[i], left), least);
        sums[shades[i]] += part;
        covered += part;
        if (ends[i] > right) break;
      }
      if (covered > 0) this.stack(x, bottom, height, row.style === 'mix' ? perColumn : covered);
    }
  }

  /**
   * Solid up to the least value in each column, and lighter up to the greatest.
   * @param {Row} row
   * @param {number} bottom
   * @param {number} height
   */
  addCounter({track, range: [low, high] = [0, 0]}, bottom, height) {
    /** @type {(value: number) => number} */
    const level = (value) => Math.max(1, Math.round(height * (value - low) / (high - low || 1)));

    for (let x = 0, i = track.indexAt(this.start); x < this.image.width; x++) {
      const right = this.start + (x + 1) * this.perColumn;
      let [least, most] = [Infinity, -Infinity];
      for (; i < track.starts.length && track.starts[i] <= right; i++) {
        [least, most] = [Math.min(least, track.items[i]), Math.max(most, track.items[i])];
        if (track.ends[i] > right) break;
      }
      if (least > most) continue;
      this.fill(x, bottom, 0, level(least), SHADE.counter);
      this.fill(x, bottom, level(least), level(most), SHADE.spread);
    }
  }
}
