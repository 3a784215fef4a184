// localStorage, so that all tabs agree and closing one loses nothing. Where it is forbidden or full, memory stands in.

/** @type {Map<string, unknown>} */
const unsaved = new Map();

/**
 * @param {string} name
 * @returns {unknown} Null if there is none.
 */
export function load(name) {
  try {
    return unsaved.get(name) ?? JSON.parse(localStorage.getItem(name) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {string} name
 * @param {unknown} value
 */
export function save(name, value) {
  try {
    localStorage.setItem(name, JSON.stringify(value));
    unsaved.delete(name);
  } catch {
    unsaved.set(name, value);
  }
}
