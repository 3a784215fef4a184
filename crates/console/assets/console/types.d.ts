// What the server answers, as far as the console reads it. /openapi.json is the reference.

export type { Child } from "../shared/dom.js";
export type Tone = "good" | "warn" | "bad" | "calm";

/** What a page is given: the name and query in its address, and a signal that fires when it is left. */
export type Visit = { name: string; query: URLSearchParams; signal: AbortSignal };

export type Page<T> = { data: T[]; next: string | null; unreachable?: string[] };
export type Shop = { currency: string; decimals: number; now: string; demo: boolean };
export type Item = { sku: string; name: string; price: number; available: number | null };
export type Wallet = { buyer: string; balance: number | null; points: number | null };
export type User = { name: string; roles: string[] };
export type Stats = { orders: Record<string, number> | null };

export type Units = { quantity: number; remaining: number; held: number; sold: number; released: number };
export type SaleItem = Units & { sku: string; price: number };
export type Sale = {
  id: string;
  state: "preparing" | "rejected" | "scheduled" | "open" | "paused" | "ended";
  items: SaleItem[];
  per_buyer: number;
  starts_at: string;
  ends_at: string | null;
  payment: "balance" | "external";
  hold: string;
  queue: { turn: string; waiting: number; commitment: string; key: string | null } | null;
  now: string;
};
export type Sample = { at: string; orders: number; refusals: number; p50_ms: number | null; p99_ms: number | null };
export type Preheated = { ready: boolean; parts: Record<string, { ready: boolean; cause: string | null }> };

export type Order = {
  id: string;
  buyer: string;
  status: "CREATED" | "STOCK_CONFIRMED" | "PAID" | "CANCELLED" | "REFUNDED";
  reason: string | null;
  sale: string | null;
  lines: { sku: string; quantity: number; price: number }[];
  total: number;
  payment: "balance" | "external";
  pay_by: string | null;
  metadata: unknown;
  created_at: string;
};
export type Timeline = {
  order: Order;
  trace_id: string | null;
  steps: { at: string; service: string; step: string; by: string | null }[];
  waiting: { to: string; place: string; detail: string }[];
  unreachable: string[];
};

export type RoleHealth = {
  instances: { name: string; ready: boolean; trouble: string | null }[];
  outbox_pending: number | null;
  outbox_age_ms: number | null;
  dead_letters: number | null;
};
export type Health = {
  roles: Record<string, RoleHealth>;
  waiting: { receiver: string; count: number; since: string | null }[];
};
export type Setting = { value: string | number; source: string };
export type InForce = {
  settings: Record<string, Setting | undefined>;
  problems: string[];
  rules: Record<string, { hits: number } | undefined>;
  breakers: Record<string, "closed" | "open" | "untried">;
};
export type DeadLetter = { id: string; service: string; type: string; cause: string; body: string; parked_at: string };
export type RefundDue = {
  payment_id: string;
  order: string;
  buyer: string;
  amount: number;
  reason: string;
  due_at: string;
};
export type Audit = {
  ok: boolean;
  unsettled: number;
  orders_checked: number;
  findings: { book: string; subject: string; detail: string }[];
  findings_omitted: number;
  resent?: number;
};
export type Action = { id: string; at: string; admin: string; method: string; path: string; detail: string | null };

export type ImportReport = {
  outcome: "previewed" | "applied" | "unchanged" | "already_imported" | "refused";
  summary: string;
  read_as: string;
  rows: number;
  changed: number;
  changes: { line: number | null; name: string; detail: string }[];
  problems: { line: number | null; detail: string }[];
  problem_count: number;
  notes: string[];
};
