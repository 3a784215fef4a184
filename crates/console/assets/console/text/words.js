// The server's terms in the operator's words.

/** @import { Order, Tone } from "../types.js" */

/** @type {Record<string, {name: string, job: string, whileDown: string} | undefined>} */
export const ROLES = {
  gateway: {
    name: "Gateway",
    job: "Lets buyers in",
    whileDown: "Buyers may be unable to reach the shop.",
  },
  order: {
    name: "Order",
    job: "Takes orders and runs sales",
    whileDown: "Nobody can order, and sales, items and orders cannot be shown. Accepted orders are safe.",
  },
  stock: {
    name: "Stock",
    job: "Counts units",
    whileDown: "Open sales go on. Other orders and new sales wait until it is back, and stock cannot be changed.",
  },
  account: {
    name: "Account",
    job: "Keeps balances and logins",
    whileDown: "Orders are accepted and keep their units, and are charged once it is back. Passwords do not work.",
  },
  points: {
    name: "Points",
    job: "Awards points",
    whileDown: "Selling goes on. Points arrive once it is back.",
  },
  notify: {
    name: "Notify",
    job: "Sends webhooks",
    whileDown: "Selling goes on. Webhooks are sent once it is back.",
  },
};

/**
 * @param {string} role
 * @returns {string} for the start of a sentence
 */
export function roleName(role) {
  return role === "gateway" ? "The gateway" : `The ${role} service`;
}

/** @type {Record<Order["status"], {label: string, tone: Tone}>} */
export const STATUSES = {
  CREATED: { label: "Awaiting stock", tone: "warn" },
  STOCK_CONFIRMED: { label: "Awaiting payment", tone: "warn" },
  PAID: { label: "Paid", tone: "good" },
  CANCELLED: { label: "Cancelled", tone: "calm" },
  REFUNDED: { label: "Refunded", tone: "calm" },
};

/** @type {Record<string, string | undefined>} */
export const CANCEL_REASONS = {
  out_of_stock: "Too little stock",
  insufficient_balance: "Balance too low",
  expired: "Not paid in time",
  by_buyer: "By the buyer",
  by_admin: "By an admin",
};

export const PAYMENTS = { balance: "From the buyer’s balance", external: "By card, reported by your shop" };
