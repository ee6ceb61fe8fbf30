// The steps of browser.sh's tests of the HTML report.
'use strict';
const assert = require('node:assert/strict');

async function openFile(page, path) {
  page.on('request', (request) => assert.match(request.url(), /^(file|data|blob):/));
  page.on('pageerror', assert.ifError);
  await page.goto(`file://${path}`);
}

async function shown(page) {
  return page.locator('#plot[data-rows]').evaluate(async (plot) => {
    await new Promise((resolve) => plot.ownerDocument.defaultView.requestAnimationFrame(resolve));
    const {start, end, rows} = plot.dataset;
    return {start: Math.round(start), length: Math.round(end - start), rows: Number(rows)};
  });
}

async function openReport(page, path) {
  await openFile(page, path);
  return shown(page);
}

async function after(page, key) {
  await page.keyboard.press(key);
  return shown(page);
}

// Where a row that is in view has that time.
function positionOf(page, label, time) {
  return page.evaluate(`({x: timeline.xOf(${time}), y: 10 + [...timeline.pinnedRows(), ...timeline.scrolledRows()]
    .find(({row}) => row.style !== 'heading' && row.label(timeline.namingTime).trim() === ${JSON.stringify(label)}).y})`);
}

// The part of a row's height that has a colour of the page's, in each column of pixels.
function columnsOf(page, label, color) {
  return positionOf(page, label, 0).then(({x, y}) => page.evaluate(`{
    const pen = plot.getContext('2d');
    const wanted = getComputedStyle(plot).getPropertyValue('--${color}').trim();
    const {data, width} = pen.getImageData(${x}, ${y - 8}, timeline.plotWidth, 16);
    const hex = (at) => '#' + [...data.slice(4 * at, 4 * at + 3)].map((byte) => byte.toString(16).padStart(2, '0')).join('');
    Array.from({length: width}, (_, x) => Array.from({length: 16}, (_, y) => hex(y * width + x)).filter((each) => each === wanted).length / 16)
  }`));
}

const details = (page) => page.innerText('#details');
const statesOf = (page, tid, state) => page.evaluate(`{
  const thread = timeline.model.threads.get(${tid});
  thread.states.starts.flatMap((start, i) => thread.stateOf(i) === STATE.${state} ? [thread.states.ends[i] - start] : [])
}`);

const reportScenarios = {
  async moving(page, path) {
    const whole = await openReport(page, path);
    assert.equal(await page.innerText('#verdict'), 'victim waited for a CPU for 300ms of 1s, 100% of it behind </script> (7).');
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
    const moment = await shown(page);
    assert.match(await details(page), /300ms[^]*Woken by\s+waker \(8\)/);
    assert(moment.start <= 2e8 && moment.start + moment.length >= 5e8 && moment.length < 1e9);

    await page.hover('#plot');
    await page.mouse.wheel(0, -500);
    await page.waitForFunction(`plot.dataset.end - plot.dataset.start < ${moment.length / 2}`);
    const zoomed = await shown(page);
    await page.mouse.down();
    await page.mouse.move(400, 400, {steps: 3});
    await page.mouse.up();
    assert((await shown(page)).start > zoomed.start);

    // The heading, the thread and its spans.
    await page.fill('#filter', 'victim');
    assert.equal((await shown(page)).rows, 3);
    await page.press('#filter', 'Enter');
    assert.equal((await after(page, '0')).length, 1e9);
    assert.equal(await page.inputValue('#filter'), 'victim');
    const {x, y} = await positionOf(page, 'victim (9)', 0);
    await page.click('#plot', {position: {x: x - 5, y}});
    assert.equal((await shown(page)).rows, 0);
    await page.click('#unhide');
    assert.equal((await shown(page)).rows, 3);
  },

  async unknown(page, path) {
    await openReport(page, path);
    assert.match(await page.innerText('#worst tbody tr'), /300ms\s+victim \(9\)/);
    assert.deepEqual(await statesOf(page, 9, 'wait'), [3e8]);
    assert.deepEqual(await statesOf(page, 10, 'wait'), []);
    assert.deepEqual(await statesOf(page, 9, 'run'), [5e8]);
    assert.deepEqual(await statesOf(page, 11, 'run'), []);
  },

  async answer(page, path, verdict, moment) {
    await openReport(page, path);
    assert.equal(await page.innerText('#verdict'), verdict);
    assert.equal(await page.innerText('.stall time'), moment);
    assert.match(await page.innerText('.stall .path'), /worker-\d[^]*↳ holder \(254\) running/);
    await page.click('.stall h3');
    await shown(page);
    assert.match(await details(page), new RegExp(`^Asleep\\s+Start\\s+${moment}[^]*futex`));
    const ticks = await page.evaluate('timeline.painter.ticks().times.map((time) => timeline.model.clock.format(time, 3))');
    assert(ticks[0] < moment && ticks.at(-1) > moment && ticks.every((tick) => tick.endsWith('0')), `${moment} in ${ticks}`);
  },

  async findings(page, path) {
    await openReport(page, path);
    await page.getByText('Show all').click();
    const dead = await page.locator('main tbody tr:not(.jumps)').allInnerTexts();
    assert.deepEqual(dead.filter((text) => !/^all others|\s0\s*$/.test(text)), []);
    for (const section of ['division', 'causes', 'stalls', 'threads', 'spans', 'worst', 'blame', 'histogram']) {
      await page.click('#fit');
      await page.evaluate('timeline.select(undefined, -1)');
      await page.click(`#${section} .jumps`);
      assert((await shown(page)).length < 9e9, section);
      assert.match(await details(page), /Start[^]*Length/, section);
    }
    await page.click('#axis .mark');
    await shown(page);
    assert.match(await details(page), /^deploy started/);

    await page.click('#fit');
    await page.fill('#filter', 'DEPLOY');
    assert.equal((await shown(page)).rows, 2);
    assert.match(await page.innerText('#matches tbody'), /deploy started/);
    await page.hover('#plot', {position: await positionOf(page, 'Marks', 'timeline.model.marks.starts[0]')});
    assert.equal(await page.innerText('#tooltip'), 'deploy started');
    await page.fill('#filter', 'produce');
    await page.click('#matches tbody tr');
    assert.match(await details(page), /^produce[^]*signed\s+-3[^]*real\s+2\.5/);
    await page.fill('#filter', 'absent');
    assert.match(await page.innerText('#matches'), /No thread, cgroup, span or mark matches “absent”/);
  },

  async crowd(page, path) {
    await openReport(page, path);
    assert.equal(await page.locator('#causes tr', {hasText: /hog-\d+ \(\d+\)\s*10ms\s*10%/}).count(), 10);
    assert.match(await page.innerText('#worst tbody tr'), /100ms\s+early \(9\).*\s(hog-\d+ \(\d+\) 10%,? ?){3}/);
    await page.click('#worst tbody tr');
    const moment = await shown(page);
    const wait = await details(page);
    assert.match(wait, /CPU\s+40\s+Cause\s+unknown 100%[^]*Behind\s+hog-\d+ \(\d+\) 10%[^]*Thread\s+early \(9\)/);

    await page.click('#plot', {position: await positionOf(page, 'CPU 40', 2.05e8)});
    assert.match(await details(page), /^hog-1 on CPU 40/);
    await page.goBack();
    assert.equal(await details(page), wait);
    await page.getByRole('button', {name: 'waker (8)'}).click();
    assert.match(await details(page), /^Running[^]*CPU\s+63[^]*waker \(8\)/);
    await positionOf(page, 'CPU 63', 0);
    await page.goBack();

    await page.reload();
    assert.deepEqual(await shown(page), moment);
    assert.equal(await details(page), wait);
    const zoomed = await after(page, 'w');
    await page.waitForURL(new RegExp(`from=${zoomed.start}&`));
    await page.goBack();
    assert.equal((await shown(page)).length, 1e9);

    await page.fill('#filter', 'early');
    await shown(page);
    await page.click('#plot', {position: await positionOf(page, 'late (9)', 9e8)});
    assert.match(await details(page), /Thread\s+late \(9\)/);
  },

  async pixels(page, path) {
    await openReport(page, path);
    const mean = (list) => list.reduce((a, b) => a + b) / list.length;
    assert(Math.abs(mean(await columnsOf(page, 'runner (9)', 'run')) - 0.75) < 0.04);
    assert(Math.abs(mean(await columnsOf(page, 'runner (9)', 'wait')) - 0.25) < 0.04);
    const spikes = (await columnsOf(page, 'queue', 'spread')).filter((height) => height > 0);
    assert(spikes.length >= 1 && spikes.length <= 2 && spikes[0] > 0.9, `${spikes}`);
  },

  async unscheduled(page, path) {
    await openReport(page, path);
    assert.match(await page.innerText('#verdict'), /waits are unknown/);
    assert.doesNotMatch(await page.innerText('main'), /waited|slept|Sleep/);
    assert.match(await page.innerText('#spans tbody'), /^request\s+atrace\s+1\s+0\s+100ms/);
  },

  async fleet(page, path, ...verdicts) {
    await openFile(page, path);
    assert.deepEqual(await page.locator('#hosts tbody b').allInnerTexts(), ['slow', 'calm']);
    assert.deepEqual(await page.locator('#hosts .wraps').allInnerTexts(), verdicts);
    await page.click('#hosts tbody tr:last-child');
    await shown(page);
    assert.equal(await page.innerText('h1'), 'Scheduler report for calm');
    assert.equal(await page.innerText('#verdict'), verdicts[1]);
    await page.goBack();
    assert.match(await page.innerText('#caveats:has-text("lacks")'), /lacks 1 of its 3 hosts: lost/);
    const [time, length] = await page.locator('#worst tbody tr').first().locator('td').allInnerTexts();
    await page.click('#worst tbody tr');
    await shown(page);
    assert.match(await details(page), new RegExp(`^Waiting for a CPU\\s+Start\\s+${time}\\d+\\s+Length\\s+${length}`));
  },

  async summaries(page, path, verdict) {
    await openFile(page, path);
    assert.equal(await page.innerText('#verdict'), verdict);
    assert.match(await page.innerText('#caveats'), /from summaries/);
    assert.match(await page.innerText('#stalls'), /behind holder/);
    assert(await page.isVisible('#axis'));
  },

  async phone(page, path) {
    const whole = await openReport(page, path);
    assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 390);
    assert(await page.evaluate('timeline.plotWidth') > 250);
    const colors = await page.evaluate(`[getComputedStyle(document.body).backgroundColor.match(/\\d+/g),
      [...plot.getContext('2d').getImageData(1, 1, 1, 1).data.slice(0, 3)]].flat()`);
    assert(Math.max(...colors) < 64, `${colors}`);

    await page.locator('#plot').scrollIntoViewIfNeeded();
    const y = (await page.locator('#plot').boundingBox()).y + 60;
    const session = await page.context().newCDPSession(page);
    for (const [type, apart] of [['touchStart', 25], ['touchMove', 50], ['touchMove', 100], ['touchEnd']]) {
      await session.send('Input.dispatchTouchEvent', {type, touchPoints: apart ? [{x: 240 - apart, y, id: 0}, {x: 240 + apart, y, id: 1}] : []});
    }
    await page.waitForFunction(`Math.abs((plot.dataset.end - plot.dataset.start) / ${whole.length} - 0.25) < 0.02`);
  },

  async functions(page, path) {
    await openReport(page, path);
    assert.match(await page.innerText('#flame'), /running, .*from \d+ samples[^]*rebuild_index/);
    assert.match(await page.innerText('#stalls'), /worker-3 \(\d+\) blocked \(futex\) behind flusher \(\d+\) in rebuild_index/);
  },

  async large(page, path) {
    await openFile(page, path);
    assert.match(await page.innerText('#division'), /waiting for a CPU\s+1.5s\s+50%/);
    assert.match(await page.innerText('#timeline'), /too large[^]*shorter window, such as --last 1s/);
    assert.equal(await page.locator('.jumps').count(), 0);
  },
};

module.exports = {openFile, reportScenarios};
