'use strict';
/* exported byId, dataOf, element, formatCount, formatDuration, formatShare, hueOf, printable, swatch */

/** @type {[number, string][]} */
const TIME_UNITS = [[1, 'ns'], [1e3, 'us'], [1e6, 'ms'], [1e9, 's'], [60e9, 'min'], [3600e9, 'h'], [86400e9, 'd']];

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {string} id of a script element that holds JSON */
function dataOf(id) {
  return JSON.parse(byId(id).textContent ?? '');
}

/**
 * With control characters escaped, as on the terminal.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/\p{Cc}/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

/**
 * Strings become text, never markup.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {...(Node | string)} children
 */
function element(tag, className, ...children) {
  const result = document.createElement(tag);
  result.className = className;
  result.append(...children.map((child) => typeof child === 'string' ? printable(child) : child));
  return result;
}

/**
 * @param {string} color
 * @param {string} text
 */
function swatch(color, text) {
  const patch = element('span', 'swatch');
  patch.style.background = color;
  return element('span', 'swatched', patch, text);
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString('en-US');
}

/**
 * As tracectl prints it.
 * @param {number | null} ns
 */
function formatDuration(ns) {
  if (ns === null) return 'unknown';
  if (ns < 1) return '0s';
  const rank = TIME_UNITS.filter(([factor]) => ns >= factor).length - 1;
  const [factor, unit] = TIME_UNITS[rank];
  if (factor < 60e9) return `${Math.round(10 * ns / factor) / 10}${unit}`;
  const [smallFactor, smallUnit] = TIME_UNITS[rank - 1];
  const rounded = ns + smallFactor / 2;
  const rest = Math.floor(rounded % factor / smallFactor);
  return `${Math.floor(rounded / factor)}${unit}${rest ? ` ${rest}${smallUnit}` : ''}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
function formatShare(part, whole) {
  const percent = whole ? 100 * part / whole : 0;
  return part > 0 && percent < 0.5 ? '<1%' : `${Math.round(percent)}%`;
}

/** @param {string} text */
function hueOf(text) {
  let hash = 7;
  for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) % 100003;
  return Math.round(hash * 137.508 % 360);
}
