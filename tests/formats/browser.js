// browser.js SCENARIO FILE|URL, for browser.sh.
'use strict';
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const {chromium} = require('playwright-core');

async function shown(page) {
  return page.locator('#plot').evaluate(async (plot) => {
    await new Promise((resolve) => plot.ownerDocument.defaultView.requestAnimationFrame(resolve));
    const {start, end, rows} = plot.dataset;
    return {start: Number(start), length: end - start, rows: Number(rows)};
  });
}

async function after(page, key) {
  await page.keyboard.press(key);
  return shown(page);
}

async function openReport(page, path) {
  page.on('request', (request) => assert.match(request.url(), /^(file|data|blob):/));
  page.on('pageerror', assert.ifError);
  await page.goto(`file://${path}`);
}

const scenarios = {
  async report(page, path) {
    await openReport(page, path);
    await page.waitForSelector('#plot[data-rows]');
    assert.equal(await page.innerText('#verdict'), 'At worst, victim (9) waited 300 ms for a CPU, behind </script> (7).');
    const whole = await shown(page);
    assert.equal(whole.length, 1e9);

    const slow = await after(page, 'w');
    const fast = await after(page, 'Shift+W');
    assert(slow.length < whole.length && fast.length / slow.length < slow.length / whole.length);
    const right = await after(page, 'd');
    assert(right.start > fast.start);
    assert((await after(page, 'a')).start < right.start);
    assert((await after(page, 's')).length > fast.length);
    await page.keyboard.press('?');
    assert(await page.isVisible('#help'));
    await page.keyboard.press('Escape');

    await page.click('#worst tbody tr');
    assert.match(await page.innerText('#details'), /300 ms[^]*Woken by\s+waker \(8\)/);
    const moment = await shown(page);
    assert(moment.start <= 2e8 && moment.start + moment.length >= 5e8 && moment.length < 1e9);

    await page.hover('#plot');
    await page.mouse.wheel(0, -500);
    await page.waitForFunction(`plot.dataset.end - plot.dataset.start < ${moment.length / 2}`);
    const zoomed = await shown(page);
    await page.mouse.down();
    await page.mouse.move(400, 400, {steps: 3});
    await page.mouse.up();
    assert((await shown(page)).start > zoomed.start);

    await page.fill('#filter', 'waker');
    assert.equal((await shown(page)).rows, 2);
    await page.click('#plot', {position: await page.evaluate('({x: LAYOUT.names - 5, y: timeline.topOf(1) + 5})')});
    assert.equal((await shown(page)).rows, 0);
    await page.click('#unhide');
    assert.equal((await shown(page)).rows, 2);
  },

  async unknown(page, path) {
    await openReport(page, path);
    await page.waitForSelector('#plot[data-rows]');
    assert.match(await page.innerText('#verdict'), /^At worst, victim \(9\) waited 300 ms/);
    const waits = await page.evaluate(`[9, 10].map((tid) => {
      const {items, starts, ends} = timeline.model.threads.get(tid).states;
      return items.flatMap((state, i) => state.kind === 'wait' ? [ends[i] - starts[i]] : []);
    })`);
    assert.deepEqual(waits, [[3e8], []]);
  },

  async spans(page, path) {
    await openReport(page, path);
    await page.waitForSelector('#plot[data-rows]');
    await page.fill('#filter', 'spans');
    const position = await page.evaluate(`{
      const slice = (row) => row.details ? [...row.track.starts].findIndex((_, i) => row.details(i).title === 'produce') : -1;
      const row = timeline.rows.find((row) => slice(row) >= 0);
      const [start, end] = [row.track.starts[slice(row)], row.track.ends[slice(row)]];
      timeline.show(start, end - start);
      ({x: timeline.xOf((start + end) / 2), y: timeline.topOf(timeline.rows.indexOf(row)) + 5})
    }`);
    await page.click('#plot', {position});
    assert.match(await page.innerText('#details'), /^produce[^]*signed\s+-3[^]*real\s+2\.5/);
  },

  async large(page, path) {
    await openReport(page, path);
    assert.match(await page.innerText('#verdict'), /waited 1 µs/);
    assert.match(await page.innerText('#timeline'), /too large[^]*tracectl convert FILE --last/);
  },

  async flame(page, path) {
    await openReport(page, path);
    const box = (name) => page.getByRole('button', {name, exact: true});
    const share = async (name) => (await box(name).boundingBox()).width / (await box('all').boundingBox()).width;
    assert.match(await page.innerText('.flame-summary'), /running, from \d+ samples/);
    assert.equal(await share('<b>&amp;'), 1);
    const parse = await share('parse');
    assert(Math.abs(parse - 0.7) < 0.15, `parse has ${parse}`);

    await page.fill('input', 'PARSE');
    assert.equal(await page.locator('.found').count(), 3);
    assert(Math.abs(Number((await page.innerText('.flame-matches')).match(/([\d.]+)%/)[1]) - 100 * parse) < 0.3);
    await page.fill('input', '(');
    assert.equal(await page.innerText('.flame-matches'), 'Nothing matches');

    await box('render').click();
    assert.equal(await share('render'), 1);
    assert.equal(await box('parse').count(), 0);
    await page.keyboard.press('Escape');
    assert.equal(await share('parse'), parse);
  },

  async speedscope(page, path) {
    await page.goto(`file://${process.env.NODE_PATH}/speedscope/dist/release/index.html`);
    await page.setInputFiles('input[type=file]', path);
    await page.getByText('Sandwich').click();
    await page.keyboard.press('t');
    await page.getByText(/victim.*tid 9/).last().click();
    await page.getByRole('row', {name: /^100\.00ms.*request/}).waitFor();
  },

  async view(page, url) {
    for (const guess of ['/', '/trace', `${new URL(url).pathname.slice(0, -2)}/trace`]) {
      assert.equal((await fetch(new URL(guess, url))).status, 404);
    }
    await page.goto(url);
    await page.frameLocator('iframe').getByText('victim 9').first().waitFor();
  },
};

async function main(scenario, target) {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim();
  const browser = await chromium.launch({executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']});
  try {
    const page = await browser.newPage({viewport: {width: 1280, height: 900}});
    page.setDefaultTimeout(60000);
    await scenarios[scenario](page, target);
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
