'use strict';
/* exported byId, element, formatCount, formatDuration, formatMoment, hueOf, swatch */

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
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
  result.append(...children);
  return result;
}

/**
 * @param {string} color
 * @param {string} text
 */
function swatch(color, text) {
  const patch = element('span', 'swatch');
  patch.style.background = color;
  return element('span', '', patch, text);
}

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString('en-US');
}

/** @param {number | null} ns */
function formatDuration(ns) {
  if (ns === null) return 'unknown';
  const rank = Math.min(3, Math.floor(Math.log10(Math.max(ns, 1)) / 3));
  const value = ns / 1000 ** rank;
  return `${value >= 100 ? Math.round(value) : Number(value.toPrecision(3))} ${['ns', 'µs', 'ms', 's'][rank]}`;
}

/**
 * The time of day in UTC, or else the time into the trace.
 * @param {string | null} start of the trace, in RFC 3339
 * @param {number} ns
 */
function formatMoment(start, ns) {
  if (!start) return `+${(ns / 1e9).toFixed(6)} s`;
  const total = Number(start.slice(20, 29)) + ns;
  const second = new Date(Date.parse(`${start.slice(0, 19)}Z`) + Math.floor(total / 1e9) * 1000);
  return `${second.toISOString().slice(11, 19)}.${String(Math.floor(total % 1e9 / 1000)).padStart(6, '0')}`;
}

/** @param {string} text */
function hueOf(text) {
  let hash = 7;
  for (let i = 0; i < text.length; i++) hash = (hash * 31 + text.charCodeAt(i)) % 100003;
  return Math.round(hash * 137.508 % 360);
}
