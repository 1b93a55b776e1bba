// The server's stream of changes.

import { byId } from "../dom.js";

const LONGEST_RETRY_MS = 8000;

/** What is on show counts as out of date once a request has taken this long. */
export const OVERDUE_MS = 5000;

/** A stream can die without a word, and so can the server's watch on its storage. */
const CHECK_MS = 10_000;

/** Each is `null` while that is not yet known. @type {{ isConnected: boolean | null, isFresh: boolean | null }} */
const state = { isConnected: null, isFresh: true };

function show(/** @type {Partial<typeof state>} */ change) {
  const { isConnected, isFresh } = Object.assign(state, change);
  byId("live").hidden = !(isConnected && isFresh);
  byId("reconnecting").hidden = isConnected !== false && isFresh !== false;
}

/** Tells whether the page's last request for its data was answered. "Live" needs that as well as the stream. */
export const setFresh = (/** @type {boolean | null} */ isFresh) => show({ isFresh });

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

  function connect() {
    clearTimeout(timer);
    stream?.close();
    if (document.hidden) return show({ isConnected: null, isFresh: null });
    stream = new EventSource("/api/events/stream");
    stream.onmessage = refresh;
    stream.onopen = () => {
      failures = 0;
      show({ isConnected: true });
      refresh();
    };
    // A browser gives a stream up for good at a proxy's 502, so each try opens a new one.
    stream.onerror = () => {
      stream?.close();
      show({ isConnected: false });
      // A stream's failure does not say why. A request does, and so finds a login that has ended.
      refresh();
      timer = setTimeout(connect, Math.min(500 * 2 ** failures++, LONGEST_RETRY_MS));
    };
  }

  document.addEventListener("visibilitychange", connect);
  setInterval(() => document.hidden || refresh(), CHECK_MS);
  connect();
}
