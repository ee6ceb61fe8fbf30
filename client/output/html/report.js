/* global Model, STATE, Timeline, addressed, byId, dataOf, element, fillSection, formatCount, keepInAddress */
/* global isSubject, listenToControls, showAnswer, showTables, swatch, unpack */
/* exported toHost, toLongestWait */

/**
 * Most keys are those of "tracectl why --json" and "tracectl report --json". A moment is a time as
 * the terminal shows it, and at_ns the same from the start of the timeline.
 * @typedef {{name: string, tid: number, cgroup_name: string | null, host: string | null}} Named
 * @typedef {{moment: string, at_ns: number, start_ns: number}} Placed
 * @typedef {{cgroup_name: string | null, ns: number}} CgroupShare
 * @typedef {object} Tally
 * @property {number} run_ns
 * @property {number | null} wait_ns
 * @property {number} sleep_ns
 * @property {number} unknown_ns
 * @property {number} idle_elsewhere_ns
 * @property {number} waits
 * @property {number | null} wait_p99_ns
 * @property {string} longest_wait
 * @property {Record<string, number>} causes
 * @property {Record<string, number>} sleep_reasons
 * @typedef {Named & Placed & {wait_ns: number, cpu: number, partial: boolean, cause: string, ran_instead: (Named & {ns: number})[]}} WorstWait
 * @typedef {Named & {depth: number, ns: number, own_time: string}} Step
 * @typedef {Named & Placed & {kind: string, reason: string | null, duration_ns: number, stalled_ns: number, partial: boolean,
 *   doubtful: boolean, others: number, behind: string, root_function: string | null, path?: Step[], path_rest_ns?: number}} Stall
 * @typedef {Placed & {duration_ns: number, gap_ns: number, wait_ns: number, stalled_ns: number, worst_stall: string | null,
 *   marks: (Placed & {text: string})[]}} Interval
 * @typedef {{name: string, category: string, count: number, partial_count: number, total_ns: number, run_ns: number, wait_ns: number, sleep_ns: number,
 *   p50_ns: number, p99_ns: number, max_ns: number}} SpanSum
 * @typedef {Tally & {host: string | null, times_median: number, ranked_by: string, utilization: number}} HostRow
 * @typedef {{cpu: number, socket: number | null, numa_node: number | null, die: number | null, core: number | null}} Place
 * @typedef {{bin_ns: number, rows: {cpu: number, busy: number[]}[], topology: {cpus: Place[]} | null}} Heat
 *
 * @typedef {object} Findings
 * @property {string | null} host
 * @property {string | null} start
 * @property {string} who the options that chose the threads
 * @property {string[]} [warnings] those that the terminal got
 * @property {{description?: string, imported_from?: string} | null} metadata
 * @property {boolean} partial_schedule
 * @property {boolean} has_switches
 * @property {boolean} irq_recorded
 * @property {number} duration_ns
 * @property {number} gap_ns
 * @property {number} summarized_ns
 * @property {number} origin_ns
 * @property {number} timeline_ns
 * @property {boolean} too_large
 * @property {number} max_events
 * @property {string} verdict
 * @property {string} summary
 * @property {string} overview this and the next two are lines of why
 * @property {string} elsewhere
 * @property {string} subject_lines
 * @property {Named | null} victim the subject, unless that is the chosen threads
 * @property {Tally} subject
 * @property {(Named & {label: string, realtime: boolean, ns: number})[]} culprits
 * @property {CgroupShare[]} culprit_cgroups
 * @property {CgroupShare[]} quotas
 * @property {Stall[]} stalls
 * @property {Interval[]} intervals
 * @property {(Named & Tally)[]} threads
 * @property {number} thread_count
 * @property {WorstWait[]} worst_waits
 * @property {{victim: Named, cause: string, culprit: Named | null, quota: Named | null, ns: number}[]} blame
 * @property {{below_ns: number | null, waits: number}[]} histogram
 * @property {SpanSum[]} spans
 * @property {Heat | null} heat
 * @property {FlameData} [flame]
 * @property {boolean} [has_samples]
 * @property {HostRow[] | null} hosts of a fleet, ranked
 */

/** @type {Timeline | undefined} */
let timeline;
/** @type {Promise<Timeline> | undefined} unless the page has none */
let loading;

/**
 * A click may come before the timeline has loaded.
 * @param {(view: Timeline) => void} act
 * @returns {Action}
 */
function onTimeline(act) {
  return loading && (() => loading?.then(act));
}

/**
 * @param {string | null} host
 * @param {{tid?: number, boot?: number, length?: number}} finding a thread there, and a stretch of its time
 */
function toHost(host, finding = {}) {
  return () => location.assign(`#${new URLSearchParams([['host', host ?? ''], ...Object.entries(finding).map((entry) => entry.map(String))])}`);
}

/**
 * @param {(thread: Thread) => boolean} acceptThread
 * @param {...(thread: Thread, index: number, model: Model) => boolean} accepts each is for when those before it find nothing
 */
function toLongestState(acceptThread, ...accepts) {
  return onTimeline((view) => view.jumpToLongest(({thread, spans}) => Boolean(thread && !spans && acceptThread(thread)),
    ...accepts.map((accept) => /** @type {(row: Row, index: number) => boolean} */ (({thread}, i) => Boolean(thread && accept(thread, i, view.model))))));
}

/**
 * @param {(thread: Thread) => boolean} acceptThread
 * @param {...(wait: Wait, time: number, thread: Thread) => boolean} accepts
 */
function toLongestWait(acceptThread, ...accepts) {
  return toLongestState(acceptThread, ...accepts.map((accept) => /** @type {(thread: Thread, index: number, model: Model) => boolean} */
    ((thread, i, model) => thread.stateOf(i) === STATE.wait && accept(model.waitOf(thread, i), thread.states.ends[i], thread))));
}

/**
 * The subject's rows come first, and then those of the threads that held it up.
 * @param {Findings} findings
 * @returns {(thread: Thread) => number}
 */
function importance(findings) {
  const involved = [...findings.stalls.flatMap(({path = []}) => path), ...findings.culprits.slice(0, 3)].map(({tid}) => tid);
  return (thread) => isSubject(findings)(thread) ? 2 : Number(involved.includes(thread.tid));
}

/**
 * @param {Findings} findings
 * @param {string} packed
 */
async function loadTimeline(findings, packed) {
  const model = new Model(await unpack(packed), findings.origin_ns);

  byId('legend').append(swatch('var(--run)', 'running'), swatch('var(--wait)', 'waiting'),
    swatch('var(--uninterruptible)', 'uninterruptible'), swatch('var(--sleep)', 'asleep'));
  fillSection('timeline', findings.summarized_ns > 0 && 'The timeline has only the time whose events were still kept.');
  timeline = new Timeline(model, findings.timeline_ns, importance(findings));
  listenToControls(timeline);
  keepInAddress(timeline);
  return timeline;
}

/**
 * @param {Findings} findings
 * @param {boolean} isOfFleet
 */
function explainMissingTimeline({too_large: isTooLarge, max_events: most, start, stalls, worst_waits: waits}, isOfFleet) {
  const [worst] = [...stalls, ...waits];
  const window = start && worst ? `--around '${new Date(Date.parse(start) + worst.at_ns / 1e6).toISOString()}' --window 1s` : '--last 1s';

  byId('timeline').replaceChildren(element('h2', '', 'Timeline'));
  fillSection('timeline', !isTooLarge ? 'The events of this time are gone, and summaries have no timeline.' : element('p', '',
    `This trace is too large for a timeline. A report has room for ${formatCount(most)} events${isOfFleet ? ', over all its hosts' : ''}. Convert a shorter window, such as `,
    element('code', '', window)));
}

function main() {
  /** @type {Findings} */
  const first = dataOf('findings-0');
  const host = addressed().get('host');
  const number = 1 + (first.hosts?.findIndex((row) => (row.host ?? '') === host) ?? -1);
  /** @type {Findings} */
  const findings = number ? dataOf(`findings-${number}`) : first;
  const packed = byId(`timeline-${number}`).textContent;

  // Each host has a page to itself.
  if (first.hosts) history.scrollRestoration = 'manual';
  addEventListener('hashchange', () => addressed().get('host') === host || location.reload());
  byId('all-hosts').hidden = number === 0;
  if (packed && findings.timeline_ns > 0) loading = loadTimeline(findings, packed);
  else if (findings.too_large || (findings.summarized_ns > 0 && !findings.hosts)) explainMissingTimeline(findings, number > 0);
  showAnswer(findings);
  showTables(findings, (index) => dataOf(`findings-${index + 1}`));
}

main();
