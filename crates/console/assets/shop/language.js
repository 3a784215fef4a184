import { redraw } from "./redraw.js";
import { load, save } from "./storage.js";
import { en } from "./words/en.js";
import { zh } from "./words/zh.js";

const STORED_AS = "sellout.language";

const wanted = [load(STORED_AS), ...navigator.languages].find((tag) => /^(en|zh)\b/i.test(String(tag)));

/** Every text on the page, in the language in use. */
export let words = /^zh/i.test(String(wanted)) ? zh : en;

/** @returns {typeof en} */
export function otherWords() {
  return words === en ? zh : en;
}

export function switchLanguage() {
  words = otherWords();
  save(STORED_AS, words.tag);
  redraw();
}

/** @returns {string} For numbers and dates, which English speakers write in many ways. */
export function locale() {
  return words === zh ? "zh-CN" : (navigator.languages.find((tag) => /^en(-[A-Z]{2})?$/.test(tag)) ?? "en");
}
