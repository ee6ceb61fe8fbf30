// browser.js SCENARIO FILE|URL [EXPECTED...], for browser.sh.
'use strict';
const assert = require('node:assert/strict');
const {execFileSync} = require('node:child_process');
const {chromium} = require('playwright-core');
const {openFile, reportScenarios} = require('./browser-report.js');

const PHONE = {viewport: {width: 390, height: 800}, isMobile: true, hasTouch: true, colorScheme: 'dark'};

const scenarios = {
  ...reportScenarios,

  async flame(page, path) {
    await openFile(page, path);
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

async function main(scenario, ...values) {
  const executablePath = execFileSync('sh', ['-c', 'command -v chromium'], {encoding: 'utf8'}).trim();
  const browser = await chromium.launch({executablePath, args: ['--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1']});
  try {
    const page = await browser.newPage(scenario === 'phone' ? PHONE : {viewport: {width: 1280, height: 900}});
    page.setDefaultTimeout(60000);
    await scenarios[scenario](page, ...values);
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
