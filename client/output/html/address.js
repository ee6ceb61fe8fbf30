/* global STATE, byId */
/* exported addressed, keepInAddress */

/** Browsers limit how often a page may change its address. */
const ADDRESS_DELAY_MS = 150;

/** What the address holds after its #. */
function addressed() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @param {Timeline} view */
function addressOf(view) {
  const fields = new URLSearchParams([...addressed()].filter(([key]) => key === 'host'));
  if (view.end - view.start < view.length) {
    fields.set('from', String(Math.round(view.start)));
    fields.set('to', String(Math.round(view.end)));
  }
  if (view.selection) {
    fields.set('row', String(view.allRows.indexOf(view.selection.row)));
    fields.set('slice', String(view.selection.index));
    fields.set('at', String(Math.round(view.selection.time)));
  }
  if (view.filter.value) fields.set('filter', view.filter.value);
  return `#${fields}`;
}

/** @param {Timeline} view */
function goToAddress(view) {
  const fields = addressed();
  const [from, to, place, index, time, tid, boot, length] = ['from', 'to', 'row', 'slice', 'at', 'tid', 'boot', 'length'].map((key) => {
    const number = parseInt(fields.get(key) ?? '', 10);
    return Number.isFinite(number) ? number : undefined;
  });
  const row = place === undefined ? undefined : view.allRows[place];

  // A fleet's page knows nothing of a host's rows, so it links to a thread, and to a time since boot.
  if (tid !== undefined) {
    const start = (boot ?? 0) - view.model.clock.origin;
    if (length) view.jumpToThread(tid, start, start + length, (state) => state !== STATE.run);
    else view.jumpToLongest(({thread, spans}) => thread?.tid === tid && !spans, ({thread}, i) => thread?.stateOf(i) === STATE.wait, () => true);
    return;
  }
  view.filter.value = fields.get('filter') ?? '';
  view.listRows();
  if (row) view.scrollTo(row);
  view.select(row, index !== undefined && row && index < row.track.starts.length ? index : -1, time);
  view.show(from ?? 0, (to ?? view.length) - (from ?? 0));
  if ([...fields.keys()].some((key) => key !== 'host')) byId('timeline').scrollIntoView();
}

/**
 * So that a copied address, a reload, and Back all give the same moment and selection.
 * @param {Timeline} view
 */
function keepInAddress(view) {
  /** @type {number | undefined} */
  let timer;
  /** @type {string | undefined} what the timer has yet to write */
  let pending;
  const write = () => {
    clearTimeout(timer);
    if (pending) history.replaceState(null, '', pending);
    pending = undefined;
  };
  /** @param {boolean} isStep */
  const onChange = (isStep) => {
    if (isStep) write();
    if (isStep && addressOf(view) !== (location.hash || '#')) history.pushState(null, '', addressOf(view));
    if (isStep) return;
    pending = addressOf(view);
    clearTimeout(timer);
    timer = setTimeout(write, ADDRESS_DELAY_MS);
  };
  const follow = () => {
    pending = undefined;
    view.onChange = () => {};
    goToAddress(view);
    view.onChange = onChange;
  };

  follow();
  addEventListener('popstate', follow);
}
