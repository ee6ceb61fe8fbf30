/* global byId */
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
  const [from, to, place, index, time] = ['from', 'to', 'row', 'slice', 'at'].map((key) => {
    const number = parseInt(fields.get(key) ?? '', 10);
    return Number.isFinite(number) ? number : undefined;
  });
  const row = place === undefined ? undefined : view.allRows[place];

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
  const follow = () => {
    goToAddress(view);
    pending = undefined;
  };

  follow();
  addEventListener('popstate', follow);
  view.onChange = (isStep) => {
    if (isStep) write();
    if (isStep && addressOf(view) !== (location.hash || '#')) history.pushState(null, '', addressOf(view));
    if (isStep) return;
    pending = addressOf(view);
    clearTimeout(timer);
    timer = setTimeout(write, ADDRESS_DELAY_MS);
  };
}
