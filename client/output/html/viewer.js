'use strict';

/** Fetches the trace, and hands it to the Perfetto UI within the browser. Nothing is uploaded. */
async function handOver() {
  const patienceMs = 15000;
  /** @type {{ui: string, title: string}} */
  const settings = JSON.parse(document.getElementById('settings')?.textContent ?? '');
  const frame = document.getElementsByTagName('iframe')[0];
  const notice = document.getElementsByTagName('p')[0];
  const origin = new URL(settings.ui).origin;

  document.title = `${settings.title} – Perfetto`;
  frame.src = settings.ui;
  const buffer = await fetch('trace').then((response) => response.arrayBuffer(), () => null);
  if (!buffer) {
    notice.textContent = 'The trace could not be fetched. Is tracectl view still running?';
    return;
  }
  setTimeout(() => {
    notice.textContent = `The Perfetto UI at ${settings.ui} does not answer. ` +
      'Name another with --ui, or use "tracectl convert -o report.html", which needs no network.';
  }, patienceMs);

  const pings = setInterval(() => frame.contentWindow?.postMessage('PING', origin), 100);
  addEventListener('message', (message) => {
    if (message.data !== 'PONG' || message.origin !== origin || !notice.isConnected) return;
    clearInterval(pings);
    notice.remove();
    const perfetto = {buffer, title: settings.title, fileName: settings.title, localOnly: false};
    frame.contentWindow?.postMessage({perfetto}, origin, [buffer]);
    frame.focus();
  });
}

handOver();
