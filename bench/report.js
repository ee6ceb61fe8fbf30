// report.js FILE
//
// Prints the seconds until Chromium has drawn an HTML report's timeline, and the median
// milliseconds between frames while half of the trace is shown and panned.
'use strict';
const {chromium} = require('playwright-core');

const PAN = `(async () => {
  const frames = [];
  timeline.zoom(0.5);
  for (let i = 0, last = performance.now(); i < 61; i++) {
    timeline.pan(i % 2 ? 30 : -30);
    await new Promise(requestAnimationFrame);
    frames.push(performance.now() - last);
    last = performance.now();
  }
  return frames.sort((a, b) => a - b)[30];
})()`;

/** @param {string} path */
async function main(path) {
  const browser = await chromium.launch({executablePath: '/usr/bin/chromium'});
  const page = await browser.newPage({viewport: {width: 1280, height: 900}});
  const start = performance.now();

  await page.goto(`file://${path}`);
  await page.waitForSelector('#plot[data-rows]');
  const seconds = (performance.now() - start) / 1000;
  await page.locator('#plot').scrollIntoViewIfNeeded();
  console.log(seconds.toFixed(2), (await page.evaluate(PAN)).toFixed(1));
  await browser.close();
}

main(process.argv[2]);
