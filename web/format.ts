import { formatDuration, MINUTE, SECOND } from "../shared/contract/units.ts";

const CLOCK = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
const SECONDS = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });
const DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" });
const FULL_DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });
const UTC_DATE = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const FULL_UTC_DATE = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeZone: "UTC" });

export function clockTime(at: number, withSeconds = false): string {
  return (withSeconds ? SECONDS : CLOCK).format(at);
}

/** With its year, unless that is this one. */
export function dayOf(at: number): string {
  return (new Date(at).getFullYear() === new Date().getFullYear() ? DATE : FULL_DATE).format(at);
}

/** A day of usage, which is the same in every zone. */
export function utcDay(day: string): string {
  const date = new Date(day);
  return (date.getUTCFullYear() === new Date().getUTCFullYear() ? UTC_DATE : FULL_UTC_DATE).format(date);
}

export function dateTime(at: number | string): string {
  const time = new Date(at).getTime();
  return `${dayOf(time)}, ${clockTime(time, true)}`;
}

/** With its year in any case, for times that may lie years apart. */
export function fullDateTime(instant: string): string {
  const time = Date.parse(instant);
  return `${FULL_DATE.format(time)}, ${clockTime(time, true)}`;
}

const INSTANT = /\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/;

/** One of the scheduler's sentences about a schedule, with its times in the reader's zone. */
export function withLocalTimes(text: string): string {
  return text.replace(new RegExp(`(?<= (?:at|from|until|for) )${INSTANT.source}`, "g"), fullDateTime);
}

/** An explanation with the end of a delay, or of a budget's period, in the reader's zone. Any other time in it is a job's own text. */
export function withLocalDelay(why: string): string {
  return why.replace(new RegExp(`(?<=(?:is delayed|that holds) until )${INSTANT.source}`), dateTime);
}

export function length(milliseconds: number): string {
  return formatDuration(Math.max(0, milliseconds) / SECOND);
}

/** Without the seconds, once they no longer matter. */
export function roughLength(milliseconds: number): string {
  const unit = milliseconds < 5 * MINUTE ? SECOND : MINUTE;
  return length(Math.round(milliseconds / unit) * unit);
}

/** The time between two instants, or since the first. */
export function elapsed(from: string | null, to: string | null): string {
  return from === null ? "" : length((to === null ? Date.now() : Date.parse(to)) - Date.parse(from));
}

export function relative(instant: string): string {
  const ahead = Date.parse(instant) - Date.now();
  const amount = roughLength(Math.abs(ahead));
  return ahead > 0 ? `in ${amount}` : `${amount} ago`;
}

/** A time by which something happens: rounded up to the minute, and with its day unless that is today. */
export function deadline(instant: string): string {
  const at = Math.ceil(Date.parse(instant) / MINUTE) * MINUTE;
  const isToday = new Date(at).toDateString() === new Date().toDateString();
  return isToday ? clockTime(at) : `${dayOf(at)}, ${clockTime(at)}`;
}

/** Such as `GPUs 2, 3`. On AWS there are no cards, and it is empty. */
export function cardList(cards: number[] = []): string {
  return cards.length === 0 ? "" : `${cards.length === 1 ? "GPU" : "GPUs"} ${cards.join(", ")}`;
}

/** A run that a peer has taken holds none here, and then it is empty. */
export function slotList(slots: number[]): string {
  return slots.length === 0 ? "" : `slot ${slots.join(", ")}`;
}

export function number(value: number): string {
  return value.toLocaleString("en-US");
}

/** A few seconds get more digits, so that only nothing reads as zero. */
export function hours(value: number): string {
  if (value > 0 && value < 0.0001) return "<0.0001";
  if (value > 0 && value < 0.01) return value.toFixed(4);
  const digits = value >= 100 || value === 0 ? 0 : value >= 1 ? 1 : 2;
  return value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });
}

export function dollars(value: number): string {
  return value > 0 && value < 0.005 ? "<$0.01" : value.toLocaleString("en-US", { style: "currency", currency: "USD" });
}

/** One of the scheduler's refusals, as the start of a sentence. */
export function capitalised(text: string): string {
  return text.replace(/^\p{Ll}(?=\w* )/u, (first) => first.toUpperCase());
}

export function percent(share: number): string {
  return `${Math.round(Math.min(1, share) * 100)}%`;
}

export function pairs(map: Record<string, unknown> = {}): string {
  return Object.entries(map)
    .map(([name, value]) => `${name}=${value}`)
    .join("  ");
}

/** A result. A fraction is cut to five significant digits, and never loses a whole one. */
export function resultText(value: number | string | boolean): string {
  if (typeof value !== "number") return String(value);
  const size = Math.abs(value);
  if (size !== 0 && (size < 1e-3 || size >= 1e15)) return Number(value.toPrecision(5)).toExponential();
  return String(size >= 1e5 ? Math.round(value) : Number(value.toPrecision(5)));
}
