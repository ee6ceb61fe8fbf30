/* global FlameGraph, STATE, bar, byId, causeLabel, clickable, element, fillSection, formatCount, formatDuration */
/* global formatShare, makeTable, nameOf, onTimeline, toHost, toLongestState, toLongestWait */
/* exported showTables */

const THREADS_AT_FIRST = 10;

/** @param {number | null} ns */
function durationCell(ns) {
  return ns === 0 ? '-' : formatDuration(ns);
}

/** @param {Findings} findings */
function showThreads({threads, thread_count: count, hosts}) {
  const table = makeTable(['Thread', 'Cgroup', ...hosts ? ['Host'] : [], '>Run', '>Wait', '>Sleep', '>Waits', '>p99', '>Longest'], threads.map((thread) => ({
    action: hosts ? toHost(thread.host, {tid: thread.tid})
      : toLongestState(({tid}) => tid === thread.tid, (each, i) => each.stateOf(i) === (thread.wait_ns ? STATE.wait : STATE.run)),
    cells: [nameOf(thread), thread.cgroup_name ?? '', ...hosts ? [thread.host ?? ''] : [],
      ...[thread.run_ns, thread.wait_ns, thread.sleep_ns].map(durationCell), formatCount(thread.waits), durationCell(thread.wait_p99_ns), thread.longest_wait],
  })));
  const later = [...table.querySelectorAll('tr')].slice(1 + THREADS_AT_FIRST);
  const more = element('button', 'link', `Show ${threads.length < count ? `the first ${threads.length} of` : 'all'} ${formatCount(count)}`);

  for (const row of later) row.hidden = true;
  more.onclick = () => {
    for (const row of later) row.hidden = false;
    more.remove();
  };
  fillSection('threads', table, later.length > 0 && more);
}

/** @param {Findings} findings */
function showWorstWaits({worst_waits: waits, hosts}) {
  /** @type {(wait: WorstWait) => string} */
  const behind = ({ran_instead: culprits, wait_ns: length}) =>
    culprits.slice(0, 3).map((culprit) => `${nameOf(culprit)} ${formatShare(culprit.ns, length)}`).join(', ');

  fillSection('worst', makeTable(['Time', '>Wait', 'Thread', hosts ? 'Host' : 'Cgroup', '>CPU', 'Cause', 'Behind'], waits.map((wait) => ({
    action: hosts ? toHost(wait.host, {tid: wait.tid, boot: wait.start_ns, length: wait.wait_ns}) : wait.at_ns + wait.wait_ns <= 0 ? undefined
      : onTimeline((view) => view.jumpToThread(wait.tid, wait.at_ns, wait.at_ns + wait.wait_ns, (state) => state === STATE.wait)),
    cells: [wait.moment, `${wait.partial ? '>' : ''}${formatDuration(wait.wait_ns)}`, nameOf(wait), (hosts ? wait.host : wait.cgroup_name) ?? '',
      String(wait.cpu), causeLabel(wait.cause), behind(wait)],
  }))), waits.some(({partial}) => partial) && 'A wait with > was seen only in part, since a gap or an end of the trace cuts it off.');
}

/** @param {Findings} findings */
function showBlame({blame}) {
  fillSection('blame', makeTable(['Victim', 'Culprit', 'Cause', '>Wait'], blame.map(({victim, culprit, quota, cause, ns}) => ({
    action: toLongestWait(({isChosen}) => isChosen, (wait, time, thread) =>
      wait.cause === cause && thread.identityAt(time).cgroup === (victim.cgroup_name ?? '') &&
      (!culprit || wait.culprits.some(({who}) => typeof who !== 'string' && who.identityAt(time).cgroup === culprit.cgroup_name))),
    cells: [victim.cgroup_name ?? 'unknown', (culprit ?? quota)?.cgroup_name ?? '', causeLabel(cause), formatDuration(ns)],
  }))));
}

/** @param {Findings} findings */
function showHistogram({histogram}) {
  const most = Math.max(...histogram.map(({waits}) => waits));
  if (most === 0) return;
  fillSection('histogram', makeTable(['Length', '>Waits', ''], histogram.map(({below_ns: below, waits}) => ({
    action: waits === 0 ? undefined : toLongestState(({isChosen}) => isChosen,
      (thread, i) => thread.stateOf(i) === STATE.wait && thread.states.ends[i] - thread.states.starts[i] < (below ?? Infinity)),
    cells: [below ? `under ${formatDuration(below)}` : 'longer', formatCount(waits), bar(waits / most)],
  }))));
}

/** @param {Findings} findings */
function showSpans({spans, has_switches: hasStates}) {
  fillSection('spans', makeTable(['Span', 'Category', '>Count', '>Seen in part', '>Total', ...hasStates ? ['>Run', '>Wait', '>Sleep'] : [], '>p50', '>p99', '>Longest'], spans.map((span) => ({
    action: onTimeline((view) => view.jumpToLongest((row) => Boolean(row.spans), (row, i) => {
      const {name, category, partial, thread} = /** @type {Span} */ (row.track.items[i]);
      return name === span.name && category === span.category && thread.isChosen && (!partial || span.count === 0);
    })),
    cells: [span.name, span.category, formatCount(span.count), formatCount(span.partial_count),
      ...[span.total_ns, ...hasStates ? [span.run_ns, span.wait_ns, span.sleep_ns] : [], span.p50_ns, span.p99_ns, span.max_ns].map(durationCell)],
  }))));
}

/**
 * @param {number} cpu
 * @param {number[]} busy percentages
 * @param {number} bin how long each is
 */
function heatStrip(cpu, busy, bin) {
  const canvas = element('canvas', '');
  const pen = /** @type {Pen} */ (canvas.getContext('2d'));
  let start = 0;

  [canvas.width, canvas.height] = [busy.length, 1];
  busy.forEach((percent, i) => {
    pen.fillStyle = `hsl(214 65% 48% / ${5 + 0.95 * percent}%)`;
    pen.fillRect(i, 0, 1, 1);
  });
  canvas.onpointerdown = (event) => start = Math.floor(event.offsetX / canvas.clientWidth * busy.length) * bin;
  return clickable(canvas, onTimeline((view) => view.jump(start, start + bin, view.allRows.find((row) => row.cpu === cpu))));
}

/**
 * @param {Heat} heat
 * @param {number} known the share of its time that is not in gaps
 */
function showHeat(heat, known) {
  const places = new Map(heat.topology?.cpus.map((place) => [place.cpu, place]));
  const rows = heat.rows.map(({cpu, busy}) => {
    const {socket = null, numa_node: node = null, die = null, core = null} = places.get(cpu) ?? {};
    const heading = places.has(cpu) ? `Socket ${socket ?? '?'}, NUMA node ${node ?? '?'}` : 'Topology unknown';
    return {cpu, busy, core, heading, order: [socket, node, die, core, cpu].map((id) => String(id).padStart(6)).join()};
  }).sort((a, b) => a.order < b.order ? -1 : 1);
  let block = byId('heat');

  rows.forEach(({cpu, busy, core, heading}, i) => {
    const isFirst = heading !== rows[i - 1]?.heading;
    const average = Math.min(100, Math.round(busy.reduce((a, b) => a + b, 0) / (busy.length * known || 1)));
    if (isFirst) fillSection('heat', element('h3', '', heading));
    if (isFirst || core === null || core !== rows[i - 1].core) fillSection('heat', block = element('div', 'core'));
    block.append(element('span', 'quiet', `${core === null ? '' : `Core ${core} · `}CPU ${cpu} · ${average}%`), heatStrip(cpu, busy, heat.bin_ns));
  });
}

/**
 * @param {HostRow[]} hosts
 * @param {(index: number) => Findings} findingsOf
 */
function showHosts(hosts, findingsOf) {
  fillSection('hosts', makeTable(['Host', '>Against the median', '>Busy', '>Wait', '>p99', 'Verdict'], hosts.map((host, i) => ({
    action: toHost(host.host),
    cells: [element('b', '', host.host ?? 'unknown'), `${host.times_median.toFixed(1)}× ${host.ranked_by}`, formatShare(host.utilization, 1),
      durationCell(host.wait_ns), durationCell(host.wait_p99_ns), element('span', 'wraps', findingsOf(i).summary)],
  }))));
}

/** @param {Findings} findings */
function knownShare({duration_ns: duration, gap_ns: gaps, summarized_ns: summarized}) {
  return summarized ? 1 : 1 - gaps / duration;
}

/** @param {Findings} findings */
function showFlameGraph({flame, has_samples: hasSamples}) {
  if (!flame) return;
  const rows = hasSamples ? flame.rows : flame.rows.filter(({frames, state}) => frames.length && state === 'asleep');
  if (rows.length === 0) return;
  fillSection('functions');
  new FlameGraph(byId('flame'), {...flame, rows, summary: hasSamples ? flame.summary
    : flame.frames.some(({module}) => module !== '[kernel]') ? 'Where threads were blocked. There are no samples of them as they ran.'
      : 'Where threads were blocked in the kernel. For their own functions, record with --stacks or set Stacks=.'});
}

/**
 * The evidence after the first screen.
 * @param {Findings} findings
 * @param {(index: number) => Findings} findingsOf each host of a fleet
 */
function showTables(findings, findingsOf) {
  if (findings.hosts) showHosts(findings.hosts, findingsOf);
  if (findings.hosts && findings.who) fillSection('hosts', 'Hosts on which none of the chosen threads ran are left out.');
  if (findings.has_switches && findings.threads.length) showThreads(findings);
  if (findings.worst_waits.length) showWorstWaits(findings);
  if (findings.blame.some(({victim, culprit}) => [victim, culprit].some((side) => (side?.cgroup_name ?? '/') !== '/'))) showBlame(findings);
  if (findings.spans.length) showSpans(findings);
  if (findings.heat && !findings.partial_schedule && findings.has_switches) showHeat(findings.heat, knownShare(findings));
  showHistogram(findings);
  showFlameGraph(findings);
}
