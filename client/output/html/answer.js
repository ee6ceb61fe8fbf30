/* global CAUSES, REASON_NAMES, STATE, bar, byId, causeLabel, clickable, element, fillSection, formatDuration */
/* global formatShare, makeTable, nameOf, onTimeline, printable, swatch, toHost, toLongestState, toLongestWait */
/* exported isSubject, showAnswer */

// A row of the division of time, or of the culprits, needs this part of the whole.
const LEAST_SHARE = 1 / 200;
const AXIS_LABELS = 6;
const MARK_LENGTH = 60;

/** @param {string} text */
function linesOf(text) {
  return text.split('\n').filter(Boolean);
}

/** @param {Findings} findings */
function showHeader({host, hosts, who, warnings = [], verdict, summary, elsewhere, overview, metadata}) {
  const [extent, ...caveats] = linesOf(overview);
  const subject = hosts ? 'a fleet' : host;

  document.title = byId('title').textContent = ['Scheduler report', subject && `for ${subject}`].filter(Boolean).join(' ');
  byId('subtitle').append(...who ? [element('code', '', who), ' · '] : [],
    [extent.replace(/\.$/, ''), metadata?.imported_from && `imported from ${metadata.imported_from}`, metadata?.description]
      .filter(Boolean).join(' · '));
  byId('answer').className = verdict === 'none' && elsewhere ? '' : verdict;
  byId('verdict').textContent = printable(summary);
  byId('elsewhere').textContent = elsewhere;
  byId('caveats').append(...[...warnings, ...caveats].map((text) => element('li', '', text)));
}

/**
 * Whether the answer is about this thread.
 * @param {Findings} findings
 * @returns {(thread: Thread) => boolean}
 */
function isSubject({victim}) {
  return (thread) => victim ? thread.tid === victim.tid : thread.isChosen;
}

/**
 * A fleet's own page has no timeline, so its findings lead to a host's.
 * @param {Findings} findings
 */
function toVictim({hosts, victim, threads: [first]}) {
  return hosts && first ? toHost(first.host, {tid: (victim ?? first).tid}) : undefined;
}

/** @param {Findings} findings */
function showDivision(findings) {
  const {subject} = findings;
  /** @type {(accept: (thread: Thread, index: number) => boolean) => Action} */
  const to = (accept) => toLongestState(isSubject(findings), accept) ?? toVictim(findings);
  const parts = [
    {label: 'running', ns: subject.run_ns, color: 'var(--run)', action: to((thread, i) => thread.stateOf(i) === STATE.run)},
    {label: 'waiting for a CPU', ns: subject.wait_ns ?? 0, color: 'var(--wait)', action: to((thread, i) => thread.stateOf(i) === STATE.wait)},
    ...Object.entries(subject.sleep_reasons).sort((a, b) => b[1] - a[1]).map(([reason, ns]) => ({
      label: reason === 'unknown' ? 'asleep' : `asleep (${reason})`, ns, color: 'var(--asleep)',
      action: to((thread, i) => thread.stateOf(i) > STATE.wait && REASON_NAMES[thread.detailOf(i)] === reason),
    })),
    {label: 'unknown', ns: subject.unknown_ns, color: 'var(--gap)', action: undefined},
  ];
  const whole = parts.reduce((sum, {ns}) => sum + ns, 0);
  const rows = parts.filter(({ns}, i) => ns > (i < 2 ? 0 : LEAST_SHARE * whole)).map(({label, ns, color, action}) =>
    ({action, cells: [swatch(color, label), formatDuration(ns), formatShare(ns, whole), bar(ns / whole, color)]}));

  fillSection('division', element('p', '', linesOf(findings.subject_lines).join(' ')), makeTable(['State', '>Time', '>Share', ''], rows));
}

/** @param {Findings} findings */
function showWaiting(findings) {
  const {subject, culprits, quotas, verdict} = findings;
  const wait = subject.wait_ns ?? 0;
  /** @type {(...accepts: ((wait: Wait, time: number) => boolean)[]) => Action} */
  const to = (...accepts) => toLongestWait(isSubject(findings), ...accepts) ?? toVictim(findings);
  /** @type {(isIt: (who: Thread | string, time: number) => boolean) => Action} A wait that was mostly behind it is the better example. */
  const toCulprit = (isIt) => to(...[50, -1].map((least) => /** @type {(wait: Wait, time: number) => boolean} */
    ((each, time) => each.culprits.some(({who, percent}) => percent > least && isIt(who, time)))));
  /** @type {(ns: number, color?: string) => (Node | string)[]} */
  const share = (ns, color) => [formatDuration(ns), formatShare(ns, wait), bar(ns / wait, color)];
  /** @type {<Entry extends {ns: number}>(list: Entry[]) => Entry[]} */
  const notable = (list) => list.filter(({ns}) => ns > LEAST_SHARE * wait);
  const causes = notable(Object.entries(subject.causes).map(([cause, ns]) => ({cause, ns}))).sort((a, b) => b.ns - a.ns);
  const cgroups = subject.causes.neighbour > LEAST_SHARE * wait ? notable(findings.culprit_cgroups) : [];
  const named = notable(culprits);
  const unnamed = wait - subject.causes.throttled - subject.causes.idle - named.reduce((sum, {ns}) => sum + ns, 0);

  // As in why, the wait is left aside where the verdict is that something else was the problem.
  if (wait === 0 || verdict === 'blocked' || verdict === 'busy') return;
  fillSection('causes',
    makeTable(['Cause', '>Wait', '>Share', ''], causes.map(({cause, ns}) => ({action: to((each) => each.cause === cause),
      cells: [element('span', '', causeLabel(cause), ' ', element('small', '', CAUSES[cause].meaning)), ...share(ns, CAUSES[cause].color)]}))),
    ...quotas.slice(0, 3).map(({cgroup_name: name, ns}) => `The quota of ${name} throttled it for ${formatDuration(ns)}.`),
    `Another CPU was idle for ${formatDuration(subject.idle_elsewhere_ns)} of the wait (${formatShare(subject.idle_elsewhere_ns, wait)}).${
      findings.irq_recorded ? '' : ' Interrupts were not recorded, so they count for whatever they interrupted.'}`,
    named.length > 0 && makeTable(['Culprit', '>Wait', '>Share', ''], [...named.map(({label, tid, name, cgroup_name: cgroup, realtime, ns}) => ({
      action: toCulprit((who, time) => typeof who === 'string' ? who === label
        : who.tid === tid || (label !== nameOf({name, tid}) && who.identityAt(time).name === name)),
      cells: [element('span', '', label, ' ', element('small', '', [realtime && 'real-time', cgroup !== '/' && cgroup].filter(Boolean).join(', '))), ...share(ns)],
    })), ...unnamed > LEAST_SHARE * wait ? [{cells: ['all others', ...share(unnamed, 'var(--gap)')]}] : []]),
    cgroups.length > 0 && makeTable(['Culprit cgroup', '>Wait', '>Share', ''], cgroups.map(({cgroup_name: name, ns}) => ({
      action: toCulprit((who, time) => typeof who !== 'string' && who.identityAt(time).cgroup === name),
      cells: [name ?? 'unknown', ...share(ns)],
    }))));
}

/** @param {Stall} stall */
function describeStall({kind, doubtful, reason, behind, root_function: where}) {
  const what = kind === 'waiting' ? 'waiting for a CPU' : doubtful ? `perhaps ${kind}` : kind;
  return [what, reason && reason !== 'unknown' && `(${reason})`, behind && `behind ${behind}`, where && `in ${where}`].filter(Boolean).join(' ');
}

/**
 * @param {Stall} stall
 * @param {boolean} isOfFleet
 */
function stallCard(stall, isOfFleet) {
  const {at_ns: start, duration_ns: length, path = [], path_rest_ns: rest} = stall;
  /** @type {(tid: number, accept?: (state: number) => boolean) => Action} */
  const to = (tid, accept) => isOfFleet ? toHost(stall.host, {tid, boot: stall.start_ns, length})
    : start + length > 0 ? onTimeline((view) => view.jumpToThread(tid, start, start + length, accept)) : undefined;
  /** @type {(state: number) => boolean} */
  const isStalled = (state) => stall.kind === 'blocked' ? state > STATE.wait : state === (stall.kind === 'busy' ? STATE.run : STATE.wait);
  const steps = path.map((step) => {
    const text = element('span', '', `${step.depth ? '↳ ' : ''}${nameOf(step)} `, element('small', '', step.own_time));
    text.style.paddingLeft = `${Math.min(step.depth, 8)}em`;
    return clickable(element('li', '', element('span', 'number', formatDuration(step.ns)), text), to(step.tid, step.depth ? undefined : isStalled));
  });

  return element('article', `stall ${stall.kind}`,
    clickable(element('h3', '', element('strong', '', `${stall.partial ? '>' : ''}${formatDuration(stall.stalled_ns)}`),
      element('span', '', element('b', '', stall.others ? `${stall.name} +${stall.others}` : nameOf(stall)), ` ${describeStall(stall)}`),
      element('time', '', [stall.moment, isOfFleet && stall.host].filter(Boolean).join(' on '))), to(stall.tid, isStalled)),
    element('ol', 'path', ...steps, ...rest ? [element('li', 'quiet', element('span', 'number', formatDuration(rest)), 'in other threads')] : []));
}

/** @param {Findings} findings */
function showAxis({intervals, who}) {
  const total = intervals.reduce((sum, {duration_ns: ns}) => sum + ns, 0);
  const usual = Math.max(...intervals.map(({duration_ns: ns, gap_ns: gap}) => ns - gap));
  /** @type {(interval: Interval, ns?: number) => number} A sliver at either end must not flatten the others. */
  const level = (interval, ns = interval.wait_ns + interval.stalled_ns) => ns / Math.max(interval.duration_ns, usual / 2, 1);
  // A calm trace looks calm.
  const scale = Math.max(0.01, ...intervals.map((interval) => level(interval)));
  /** @type {(start: number, length: number) => Action} */
  const to = (start, length) => start + length > 0 ? onTimeline((view) => view.jump(start, start + length)) : undefined;
  const [labels, marks] = [element('div', 'axis-labels'), intervals.flatMap((interval) => interval.marks)];
  let passed = 0;

  const columns = intervals.map((interval) => {
    const {moment, at_ns: start, duration_ns: length, gap_ns: gap, wait_ns: wait, stalled_ns: stalled} = interval;
    const column = element('div', `${gap > length / 2 ? 'missing' : ''} ${interval.marks.length ? 'marked' : ''}`,
      ...[['stalled', stalled], ['waited', wait]].map(([name, ns]) => {
        const part = element('div', String(name));
        part.style.height = `${100 * level(interval, Number(ns)) / scale}%`;
        return part;
      }));
    column.style.flexGrow = String(1000 * length / total);
    column.title = [`${moment}, for ${formatDuration(length)}: waited ${formatDuration(wait)}, stalled ${formatDuration(stalled)}`,
      gap && `${formatDuration(gap)} is in gaps`, interval.worst_stall, ...interval.marks.map(({text}) => text)].filter(Boolean).join('\n');
    if (passed / total >= labels.children.length / AXIS_LABELS && passed / total < 1 - 0.5 / AXIS_LABELS) {
      labels.appendChild(element('span', '', moment.replace(/\.000$/, ''))).style.left = `${100 * passed / total}%`;
    }
    passed += length;
    return Object.assign(clickable(column, to(start, length)), {tabIndex: -1});
  });

  byId('axis-note').textContent = `${who ? 'the chosen threads' : 'all threads'}; a full bar is ${
    scale < 1.05 ? `${formatShare(scale, 1)} of one thread's time` : `the time of ${scale.toFixed(1)} threads`}`;
  fillSection('axis', element('div', 'axis-bars', ...columns), labels,
    element('div', 'legend', swatch('var(--wait)', 'waiting for a CPU'), swatch('var(--uninterruptible)', 'blocked or busy in a stall'),
      ...marks.slice(0, 20).map(({moment, at_ns: at, text}) => clickable(element('span', 'mark', `▾ ${moment} ${text.length > MARK_LENGTH ? `${text.slice(0, MARK_LENGTH)}…` : text}`), at < 0 ? undefined
        : onTimeline((view) => view.jumpToLongest((row) => row.spans === view.model.marks,
          (row, i) => row.text(i) === text && Math.abs(row.track.starts[i] - at) < 1e6))))));
}

/**
 * The first screen, which says what "tracectl why" says.
 * @param {Findings} findings
 */
function showAnswer(findings) {
  showHeader(findings);
  if (findings.has_switches) showDivision(findings);
  showWaiting(findings);
  if (findings.stalls.length) fillSection('stalls', ...findings.stalls.map((stall) => stallCard(stall, Boolean(findings.hosts))));
  byId('stalls-note').textContent = [findings.victim && 'the worst victim’s first',
    findings.stalls.some(({path}) => path) && 'with their critical paths'].filter(Boolean).join(', ');
  // So that the two columns are about as long.
  if (!byId('causes').hidden && findings.stalls.length <= 3) {
    byId('stalls').after(byId('causes'));
    byId('division').after(byId('stalls'));
  }
  if (findings.intervals.some((interval) => interval.wait_ns || interval.stalled_ns || interval.marks.length)) showAxis(findings);
}
