'use strict';

const rules = [
  'eqeqeq', 'no-const-assign', 'no-dupe-keys', 'no-fallthrough', 'no-redeclare', 'no-shadow',
  'no-undef', 'no-unreachable', 'no-unused-vars', 'no-var', 'prefer-const',
];
const globals = [
  'Buffer', 'TextDecoder', '__dirname', 'clearTimeout', 'console', 'performance', 'process', 'setTimeout',
];

module.exports = [{
  files: ['**/*.js', '**/perfetto-sql'],
  languageOptions: {
    sourceType: 'commonjs',
    globals: Object.fromEntries(globals.map((name) => [name, 'readonly'])),
  },
  rules: Object.fromEntries(rules.map((name) => [name, 'error'])),
}];
