/* global Model, Timeline, byId, element, formatCount, formatDuration, formatMoment, swatch, unpack */

/**
 * The keys are those of "tracectl report --json".
 * @typedef {{name: string, tid?: number, cgroup_name: string | null}} Named
 * @typedef {Named & {start_ns: number, wait_ns: number, cpu: number, partial: boolean, cause: string, culprit: Named | null}} Wait
 * @typedef {{cpu: number, socket: number | null, numa_node: number | null, die: number | null, core: number | null}} Place
 * @typedef {object} Findings
 * @property {string | null} host
 * @property {string | null} start
 * @property {number} duration_ns
 * @property {number} gap_ns
 * @property {number} lost
 * @property {number} app_lost
 * @property {number} events
 * @property {number} max_events
 * @property {number | null} utilization
 * @property {boolean} throttling_known
 * @property {boolean} wakeups_known
 * @property {{description?: string, imported_from?: string} | null} metadata
 * @property {{causes: Record<string, number>, waits: number, wait_ns: number | null, wait_p99_ns: number | null, wait_max_ns: number | null}} total
 * @property {Wait[]} worst_waits
 * @property {{victim: Named, cause: string, culprit: Named | null, ns: number}[]} blame
 * @property {{below_ns: number | null, waits: number}[]} histogram
 * @property {{bin_ns: number, rows: {cpu: number, busy: number[]}[], topology: {cpus: Place[]} | null}} heat
 */

/** @type {Record<string, {color: string, meaning: string}>} */
const CAUSES = {
  throttled: {color: '#8e5bd0', meaning: 'it was out of CPU quota or real-time budget'},
  irq: {color: '#e8a33d', meaning: 'its CPU served interrupts'},
  idle: {color: '#8b95a1', meaning: 'its CPU was idle, or leaving idle'},
  kernel: {color: '#2a9d9a', meaning: 'its CPU ran a kernel thread'},
  unknown: {color: '#b08968', meaning: 'its CPU ran another thread'},
  own: {color: '#3b78c9', meaning: 'its CPU ran a thread of the same cgroup'},
  neighbour: {color: '#e0533d', meaning: 'its CPU ran a thread of another cgroup'},
};

/** @type {Findings} */
const findings = JSON.parse(byId('findings-data').textContent ?? '');
/** @type {Timeline | null} */
let timeline = null;

/** @param {Named} thread */
function nameOf(thread) {
  return thread.tid ? `${thread.name} (${thread.tid})` : thread.name;
}

/** @param {string} cause */
function causeLabel(cause) {
  const label = swatch(CAUSES[cause].color, cause);
  label.title = CAUSES[cause].meaning;
  return label;
}

/**
 * @param {number} share from 0 to 1
 * @param {string} [color]
 */
function bar(share, color = '') {
  const result = element('div', 'bar');
  result.style.width = `${100 * share}%`;
  result.style.background = share > 0 ? color : 'none';
  return result;
}

/**
 * @param {string} section
 * @param {string[]} headings those that start with ">" are of numbers
 * @param {{cells: (Node | string)[], wait?: Wait}[]} rows
 */
function addTable(section, headings, rows) {
  const classes = headings.map((heading) => heading[0] === '>' ? 'number' : '');
  const body = rows.map(({cells, wait}) => {
    const row = element('tr', wait ? 'jumps' : '', ...cells.map((cell, i) => element('td', classes[i], cell)));
    if (!wait) return row;
    row.tabIndex = 0;
    row.onclick = () => timeline?.jump(wait.start_ns, wait.wait_ns, wait.tid);
    row.onkeydown = (event) => event.key !== 'Enter' || row.click();
    return row;
  });
  const head = element('tr', '', ...headings.map((heading, i) => element('th', classes[i], heading.replace('>', ''))));
  byId(section).append(rows.length === 0 ? element('p', 'quiet', 'This trace shows no waits.') :
    element('table', '', element('thead', '', head), element('tbody', '', ...body)));
}

function verdict() {
  const [worst] = findings.worst_waits;
  if (!worst) return ['This trace shows no thread waiting for a CPU.'];
  /** @type {(thread: Named) => (Node | string)[]} */
  const who = (thread) => [element('strong', '', nameOf(thread)), (thread.cgroup_name ?? '/') === '/' ? '' : ` in ${thread.cgroup_name}`];
  return ['At worst, ', ...who(worst), worst.partial ? ' waited at least ' : ' waited ',
    element('strong', '', formatDuration(worst.wait_ns)), ' for a CPU',
    ...(worst.culprit ? [', behind ', ...who(worst.culprit)] : [`: ${CAUSES[worst.cause].meaning}`]), '.'];
}

function showSummary() {
  const {host, start, total, metadata} = findings;
  const caveats = [
    (findings.lost > 0 || findings.gap_ns > 0) &&
      `${formatCount(findings.lost)} events were lost; ${formatDuration(findings.gap_ns)} is in gaps and counts as unknown.`,
    findings.app_lost > 0 && `Programs lost ${formatCount(findings.app_lost)} of their events.`,
    !findings.wakeups_known && 'This trace has no wakeups, so only waits after a preemption are known.',
    !findings.throttling_known && 'Throttling was not recorded, so a quota may hide behind any cause.',
  ];
  const figures = [['Total wait', formatDuration(total.wait_ns)], ['Waits', formatCount(total.waits)],
    ['99th percentile', formatDuration(total.wait_p99_ns)], ['Longest', formatDuration(total.wait_max_ns)],
    ['CPUs busy', findings.utilization === null ? 'unknown' : `${Math.round(100 * findings.utilization)}%`]];

  document.title = byId('title').textContent = host ? `Scheduler report for ${host}` : 'Scheduler report';
  byId('subtitle').textContent = [
    formatDuration(findings.duration_ns) + (start ? ` from ${start.slice(0, 19).replace('T', ' ')} UTC` : ''),
    `${findings.heat.rows.length} CPUs`, `${formatCount(findings.events)} events`,
    metadata?.imported_from && `imported from ${metadata.imported_from}`, metadata?.description,
  ].filter(Boolean).join(' · ');
  byId('verdict').append(...verdict());
  byId('caveats').append(...caveats.flatMap((text) => text ? [element('li', '', text)] : []));
  byId('figures').append(...figures.map(([name, value]) => element('div', '', element('dt', '', name), element('dd', '', value))));
}

function showTables() {
  const {total, worst_waits: worst, histogram} = findings;
  const causes = Object.entries(total.causes).filter(([, ns]) => ns > 0).sort((a, b) => b[1] - a[1]);
  const mostWaits = Math.max(...histogram.map(({waits}) => waits));

  addTable('worst', [findings.start ? 'Time (UTC)' : 'Time', '>Wait', 'Thread', 'Cgroup', '>CPU', 'Cause', 'Behind', 'In'], worst.map((wait) => ({wait, cells: [
    formatMoment(findings.start, wait.start_ns), (wait.partial ? '≥ ' : '') + formatDuration(wait.wait_ns), nameOf(wait),
    wait.cgroup_name ?? 'unknown', String(wait.cpu), causeLabel(wait.cause), wait.culprit ? nameOf(wait.culprit) : '',
    wait.culprit?.cgroup_name ?? '']})));
  if (findings.blame.length > 0 && findings.blame.every(({victim}) => victim.cgroup_name === null)) {
    byId('blame').append(element('p', 'quiet', 'This trace has no cgroups to compare. "tracectl why" ranks the threads that one waited for.'));
  } else addTable('blame', ['Victim', 'Culprit', 'Cause', '>Wait'], findings.blame.map(({victim, culprit, cause, ns}) => ({
    wait: worst.find((wait) => wait.cause === cause && wait.cgroup_name === victim.cgroup_name &&
      (!culprit || wait.culprit?.cgroup_name === culprit.cgroup_name)),
    cells: [victim.cgroup_name ?? 'unknown', culprit?.cgroup_name ?? '', causeLabel(cause), formatDuration(ns)]})));
  addTable('causes', ['Cause', '>Wait', ''], causes.map(([cause, ns]) => ({
    wait: worst.find((wait) => wait.cause === cause),
    cells: [causeLabel(cause), formatDuration(ns), bar(ns / causes[0][1], CAUSES[cause].color)]})));
  addTable('histogram', ['Length', '>Waits', ''], mostWaits === 0 ? [] : histogram.map(({below_ns: below, waits}) => ({
    cells: [below ? `under ${formatDuration(below)}` : 'longer', formatCount(waits), bar(waits / mostWaits)]})));
}

/** @param {number[]} busy percentages */
function heatStrip(busy) {
  const canvas = element('canvas', 'jumps');
  const pen = /** @type {Pen} */ (canvas.getContext('2d'));
  const bin = findings.heat.bin_ns;

  [canvas.width, canvas.height] = [busy.length, 1];
  busy.forEach((percent, i) => {
    pen.fillStyle = `hsl(214 62% ${96 - 0.66 * percent}%)`;
    pen.fillRect(i, 0, 1, 1);
  });
  canvas.onclick = (event) => timeline?.jump(Math.floor(event.offsetX / canvas.clientWidth * busy.length) * bin, bin);
  return canvas;
}

function showHeat() {
  const places = new Map(findings.heat.topology?.cpus.map((place) => [place.cpu, place]));
  const rows = findings.heat.rows.map(({cpu, busy}) => {
    const {socket = null, numa_node: node = null, die = null, core = null} = places.get(cpu) ?? {};
    const heading = places.has(cpu) ? `Socket ${socket ?? '?'}, NUMA node ${node ?? '?'}` : 'Topology unknown';
    return {cpu, busy, core, heading, order: [socket, node, die, core, cpu].map((id) => String(id).padStart(6)).join()};
  }).sort((a, b) => a.order < b.order ? -1 : 1);
  let block = byId('heat');

  rows.forEach(({cpu, busy, core, heading}, i) => {
    const isFirst = heading !== rows[i - 1]?.heading;
    const average = Math.round(busy.reduce((a, b) => a + b, 0) / Math.max(busy.length, 1));
    if (isFirst) byId('heat').append(element('h3', '', heading));
    if (isFirst || core === null || core !== rows[i - 1].core) byId('heat').append(block = element('div', 'core'));
    block.append(element('span', 'quiet', `${core === null ? '' : `Core ${core} · `}CPU ${cpu} · ${average}%`), heatStrip(busy));
  });
  if (rows.length === 0) block.append(element('p', 'quiet', 'This trace has no scheduler events.'));
}

async function showTimeline() {
  const packed = byId('timeline-data').textContent;

  if (packed) {
    timeline = new Timeline(new Model(await unpack(packed)), findings.duration_ns, findings.start);
    return;
  }
  const [worst] = findings.worst_waits;
  const window = findings.start && worst ?
    `--around '${new Date(Date.parse(findings.start) + worst.start_ns / 1e6).toISOString()}' --window 1s` : '--last 1s';
  byId('timeline').replaceChildren(element('h2', '', 'Timeline'), element('p', '',
    `This trace is too large for a timeline, which holds up to ${formatCount(findings.max_events)} events. Narrow the window: `,
    element('code', '', `tracectl convert FILE ${window} -o part.html`)));
  document.querySelectorAll('.jumps').forEach((node) => node.classList.remove('jumps'));
}

showSummary();
showTables();
showHeat();
showTimeline();
