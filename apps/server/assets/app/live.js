// The server's stream of changes.

import { byId } from "../dom.js";

const LONGEST_RETRY_MS = 8000;

/**
 * Calls `refresh` at each change, and whenever one may have been missed. A hidden tab holds no stream, since a browser
 * gives all its tabs only six connections to one server.
 * @param {() => void} refresh
 */
export function follow(refresh) {
  /** @type {EventSource | null} */
  let stream = null;
  let failures = 0;
  let timer = 0;

  const show = (/** @type {boolean} */ isLive) => {
    byId("live").hidden = !isLive;
    byId("reconnecting").hidden = isLive;
  };

  function connect() {
    clearTimeout(timer);
    stream?.close();
    if (document.hidden) return;
    stream = new EventSource("/api/events/stream");
    stream.onmessage = refresh;
    stream.onopen = () => {
      failures = 0;
      show(true);
      refresh();
    };
    // A browser gives a stream up for good at a proxy's 502, so each try opens a new one.
    stream.onerror = () => {
      stream?.close();
      show(false);
      // A stream's failure does not say why. A request does, and so finds a login that has ended.
      refresh();
      timer = setTimeout(connect, Math.min(500 * 2 ** failures++, LONGEST_RETRY_MS));
    };
  }

  document.addEventListener("visibilitychange", connect);
  connect();
}
