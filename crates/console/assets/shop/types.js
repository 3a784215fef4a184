// The parts of the API's answers that this page reads. /openapi.json has the rest.

/** @typedef {{currency: string, decimals: number, now: string}} Shop */
/** @typedef {{sku: string, quantity: number}} Line */
/** @typedef {{lines: Line[], expected_total: number}} Cart */
/** @typedef {{balance: number | null, points: number | null}} Wallet */
/** @typedef {{sku: string, price: number, quantity: number, remaining: number, held: number}} SaleItem */
/** @typedef {"preparing" | "rejected" | "scheduled" | "open" | "paused" | "ended"} SaleState */

/**
 * @typedef {object} Sale
 * @property {string} id
 * @property {SaleState} state
 * @property {SaleItem[]} items
 * @property {number} per_buyer
 * @property {string} starts_at
 * @property {string | null} ends_at
 * @property {"balance" | "external"} payment
 * @property {{waiting: number} | null} queue
 * @property {string} now
 */

/**
 * @typedef {object} Order
 * @property {string} id
 * @property {"CREATED" | "STOCK_CONFIRMED" | "PAID" | "CANCELLED" | "REFUNDED"} status
 * @property {"out_of_stock" | "insufficient_balance" | "expired" | "by_buyer" | "by_admin" | null} reason
 * @property {string | null} sale
 * @property {Line[]} lines
 * @property {number} total
 * @property {string | null} pay_by
 * @property {string} created_at
 */

/**
 * @typedef {object} Place
 * @property {"waiting" | "admitted" | "ordered" | "missed" | "closed"} state
 * @property {number | null} ahead
 * @property {"not_started" | "paused" | "moving" | "all_held" | "sold_out" | null} outlook
 * @property {number | null} ask_again_in
 * @property {string | null} turn_ends_at
 * @property {Line[]} lines
 */

export {};
