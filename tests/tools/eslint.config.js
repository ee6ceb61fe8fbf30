'use strict';

const rules = [
  'eqeqeq', 'no-const-assign', 'no-dupe-keys', 'no-fallthrough', 'no-redeclare', 'no-shadow',
  'no-undef', 'no-unreachable', 'no-unused-vars', 'no-var', 'prefer-const',
];
const globals = [
  'Buffer', 'TextDecoder', 'URL', '__dirname', 'clearTimeout', 'console', 'fetch', 'performance', 'process', 'setTimeout',
];
const browserGlobals = [
  'Blob', 'DecompressionStream', 'HTMLInputElement', 'ImageData', 'ResizeObserver', 'Response', 'URLSearchParams',
  'addEventListener', 'atob', 'clearInterval', 'devicePixelRatio', 'document', 'getComputedStyle', 'history',
  'innerWidth', 'location', 'matchMedia', 'requestAnimationFrame', 'setInterval',
];

const section = (files, sourceType, names) => ({
  files,
  languageOptions: {sourceType, globals: Object.fromEntries(names.map((name) => [name, 'readonly']))},
  rules: Object.fromEntries(rules.map((name) => [name, 'error'])),
});

module.exports = [
  section(['tests/**/*.js', 'bench/*.js', '**/perfetto-sql'], 'commonjs', globals),
  section(['client/output/html/*.js'], 'script', [...globals, ...browserGlobals]),
];
