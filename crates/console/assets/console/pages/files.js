import { h } from "../../shared/dom.js";
import { address } from "../links.js";
import { heading } from "../ui/parts.js";
import { exportCard } from "./export.js";
import { importCard } from "./import.js";

/** @import { Child, Visit } from "../types.js" */

const TABS = { items: "Import items", credits: "Import credits", export: "Export orders" };

/**
 * @param {Visit} visit its name is the tab
 * @returns {Child}
 */
export function filesPage({ name, query }) {
  const tab = name === "credits" || name === "export" ? name : "items";
  return [
    heading("Files", "Bring in a spreadsheet, or take your orders out."),
    h("nav", { class: "tabs", "aria-label": "Files" }, Object.entries(TABS).map(([id, label]) =>
      h("a", { href: address("files", id), "aria-current": id === tab && "page" }, label))),
    tab === "export" ? exportCard(query.get("sale")) : importCard(tab),
  ];
}
