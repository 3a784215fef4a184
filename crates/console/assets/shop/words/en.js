/** @typedef {(value: string) => string} With */
/** @typedef {(count: number, written: string) => string} Counted */

export const en = {
  tag: "en",
  language: "English",
  heading: "Flash sales",
  loading: "Loading…",
  outOfTouch: "We can’t reach the shop right now. We’ll keep trying.",
  noSales: "Nothing is on sale right now",
  noSalesHint: "New sales appear here by themselves.",
  pastSales: "Past sales",

  states: { scheduled: "Coming up", open: "On sale", paused: "Paused", ended: "Ended", soldOut: "Sold out" },
  startsIn: "Starts in",
  endsIn: "Ends in",
  /** @type {Counted} */
  days: (count, written) => `${written} ${count === 1 ? "day" : "days"}`,
  /** @type {With} */
  starts: (time) => `Starts ${time}`,
  /** @type {With} */
  limit: (units) => `Limit ${units} per person`,
  payment: { balance: "Paid from your balance", external: "Order first, then pay the shop" },
  /** @type {With} */
  inQueue: (count) => `${count} in the queue`,
  /** @type {(left: string, all: string) => string} */
  left: (left, all) => `${left} of ${all} left`,
  allHeld: "All reserved, but some may come back",
  item: "Item",
  quantity: "Quantity",
  fewer: "One fewer",
  more: "One more",
  lowBalance: "Your balance is too low for this order.",

  button: {
    signIn: "Sign in to buy",
    /** @type {With} */
    buy: (total) => `Buy now · ${total}`,
    join: "Join the queue",
    joinWaitlist: "Join the waiting list",
    change: "Change my choice, keep my place",
    waiting: "Waiting for your turn",
    notStarted: "Not started yet",
    limitReached: "You’ve reached the limit",
    unpaid: "Waiting for payment",
    buying: "Placing your order…",
    joining: "Joining…",
    leaving: "Leaving…",
    cancelling: "Cancelling…",
    leave: "Leave the queue",
    giveUp: "Give up my turn",
    cancel: "Cancel order",
  },

  retry: {
    busy: "The shop is very busy",
    unreachable: "The connection dropped",
    hint: "We’re trying again for you.",
    orderHint: "We’re trying again for you. You won’t get two orders, even if you reload.",
  },

  queue: {
    drawHint: "Everyone who joins before the start has the same chance, so there’s no need to rush.",
    lateHint: "This sale has a queue. When your turn comes, your items are kept for you.",
    inDraw: "You’re in the draw",
    inQueue: "You’re in the queue",
    next: "You’re next",
    /** @type {Counted} */
    ahead: (count, written) =>
      count === 1 ? "1 person is ahead of you" : `${count > 1000 ? "About " : ""}${written} people are ahead of you`,
    outlook: {
      not_started: "Places are drawn at the start. Keep this page in view, so that you don’t miss your turn.",
      paused: "The sale is paused. You keep your place.",
      moving: "The queue is moving. Keep this page in view, so that you don’t miss your turn.",
      all_held: "Others have reserved what’s left. If they don’t pay, you may still get a turn.",
      sold_out: "What you chose has sold out. You’ll get a turn only if someone is refunded.",
    },
    turn: "It’s your turn",
    turnHint: "Your items are kept for you. Order before the time runs out.",
    turnPaused: "The sale is paused, and so is your time. Your items are kept for you.",
    timeLeft: "Time left",
    missed: "Your turn ran out",
    left: "You’ve left the queue",
    rejoinHint: "You can join again.",
    closed: "The queue has closed",
    closedHint: "The sale ended before you could order. You haven’t been charged.",
  },

  order: {
    /** @type {With} */
    number: (id) => `Order ${id}`,
    securing: "Order received",
    securingHint: "We’re reserving your items.",
    charging: "Reserved for you",
    chargingHint: "We’re taking the payment from your balance. You can safely leave this page.",
    held: "Reserved until you pay",
    /** @type {With} */
    heldHint: (total) => `Pay the shop ${total} before the time runs out, or your items go back on sale.`,
    payWithin: "Pay within",
    paid: "It’s yours!",
    /** @type {With} */
    paidHint: (total) => `You paid ${total}.`,
    refunded: "Your order was refunded",
    /** @type {With} */
    refundedHint: (total) => `The shop is giving you ${total} back.`,
    cancelled: "Your order was cancelled",
    reasons: {
      out_of_stock: "There weren’t enough left. You haven’t been charged.",
      insufficient_balance: "Your balance was too low. You haven’t been charged.",
      expired: "The time to pay ran out. If you paid too late, the shop owes you a refund.",
      by_buyer: "You cancelled it before paying.",
      by_admin: "The shop cancelled it. You haven’t been charged.",
    },
    statuses: {
      CREATED: "In progress",
      STOCK_CONFIRMED: "To be paid",
      PAID: "Paid",
      CANCELLED: "Cancelled",
      REFUNDED: "Refunded",
    },
  },

  /** By the refusal's code: what happened, and what it means for the buyer. */
  refusals: {
    sold_out: ["Sorry, there aren’t enough left", "Others got there first. You haven’t been charged."],
    all_held: ["Others have reserved what’s left", "What they don’t pay for comes back on sale. Try again shortly."],
    limit_reached: [
      "You can’t buy more in this sale",
      "It would take you over the limit, or you’ve let three orders or turns go unused.",
    ],
    sale_not_open: ["This sale isn’t open right now", "You haven’t been charged."],
    price_changed: ["The price has changed", "Nothing was ordered. Check the new price, and buy if it suits you."],
    not_admitted: ["It isn’t your turn", "You can order only during your turn in the queue."],
    wrong_state: ["It’s too late for that", "Things had already moved on. This is how they stand now."],
    forbidden: ["This account can’t buy", "Sign in with a buyer’s account."],
    idempotency_key_reused: ["Your earlier order went through", "We didn’t place another. See your recent orders."],
    unconfirmed: [
      "We couldn’t confirm your order",
      "If it went through, it’s among your recent orders. Trying again won’t order it twice.",
    ],
    busy: ["We couldn’t get through to the shop", "Try again in a moment."],
    other: ["That didn’t work", "Reload the page and try again."],
  },

  account: {
    title: "Your account",
    signIn: "Sign in",
    signInHint: "Sign in before the start, so that you’re ready.",
    signOut: "Sign out",
    username: "Username",
    password: "Password",
    troubles: {
      expired: "Your session has ended. Sign in again to carry on.",
      wrong: "That username or password isn’t right.",
      tooMany: "Too many tries. Wait a minute, then try again.",
      unavailable: "We can’t sign you in right now. Try again in a moment.",
    },
    balance: "Balance",
    points: "Points",
    unknown: "Unavailable",
    orders: "Recent orders",
    noOrders: "No orders yet.",
  },
};
