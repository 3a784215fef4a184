import { h } from "../../shared/dom.js";

const LINGER_MS = 10_000;

/** @type {Map<string, string>} */
const lastSeen = new Map();

/**
 * Tells a screen reader when something changes. How it stands at first sight is no news.
 *
 * @param {string} subject
 * @param {string} state
 * @param {string} about A user's text.
 * @param {string} text Empty to say nothing.
 */
export function announceChange(subject, state, about, text) {
  const isNews = (lastSeen.get(subject) ?? state) !== state;
  lastSeen.set(subject, state);
  if (!isNews || !text) return;
  const line = h("p", null, h("bdi", null, about), ": ", text);
  document.getElementById("announcements")?.append(line);
  setTimeout(() => line.remove(), LINGER_MS);
}
