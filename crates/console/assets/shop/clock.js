// The server's time. It runs on performance.now(), so the device's own clock may be wrong or be changed.

let offset = -Infinity;

/** @returns {number} Milliseconds since 1970. It is never ahead of the server's, so no click is too early. */
export function serverNow() {
  return performance.now() + offset;
}

/**
 * The server read its clock between the request and the answer, which bounds the offset on both sides. The best lower
 * bound is kept, unless an answer shows it to be impossible.
 *
 * @param {string} now From an answer that has just arrived.
 * @param {number} askedAt The `performance.now()` of its request.
 */
export function setClock(now, askedAt) {
  const [least, most] = [Date.parse(now) - performance.now(), Date.parse(now) + 1 - askedAt];
  if (offset < least || offset > most) offset = least;
}

/**
 * @param {string} time
 * @returns {number} Milliseconds, and 0 once it has passed.
 */
export function timeUntil(time) {
  return Math.max(0, Date.parse(time) - serverNow());
}
