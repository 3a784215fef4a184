// Files on their way up and down, with progress.

import { unreachable } from "../shared/api.js";
import { h } from "../shared/dom.js";
import { Mistake, admin, refusalIn } from "./server.js";

/**
 * Uses XMLHttpRequest, because `fetch` cannot tell how much it has sent.
 * @param {string} url
 * @param {ArrayBuffer} bytes
 * @param {string} key
 * @param {(share: number) => void} onProgress
 * @returns {Promise<any>} the answer's JSON
 */
export function upload(url, bytes, key, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("Authorization", `Bearer ${admin.token}`);
    request.setRequestHeader("Idempotency-Key", key);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(unreachable());
    request.onload = () => {
      const { status, response } = request;
      if (status === 200 && response) resolve(response);
      else reject(refusalIn(status, response));
    };
    request.send(bytes);
  });
}

/**
 * Gives the whole file or fails, so that a part of one is never saved.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {(bytes: number) => void} onProgress
 * @returns {Promise<Blob>}
 */
export async function download(url, signal, onProgress) {
  const answer = await fetch(url, { signal, headers: { Authorization: `Bearer ${admin.token}` } })
    .catch(() => Promise.reject(unreachable()));
  if (!answer.ok || !answer.body) throw refusalIn(answer.status, await answer.json().catch(() => null));
  const reader = answer.body.getReader();
  const chunks = [];
  let bytes = 0;
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      chunks.push(read.value);
      onProgress((bytes += read.value.length));
    }
  } catch {
    throw new Mistake("The export broke off before its end.");
  }
  return new Blob(chunks, { type: "text/csv" });
}

/**
 * @param {Blob} file
 * @param {string} name
 */
export function save(file, name) {
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
