import { quote, Refusal, suggestion } from "../../contract/errors.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../../contract/units.ts";

// A "wall time" is what a clock in some zone reads, written as the instant at which a clock in UTC reads the same.

const formats = new Map<string, Intl.DateTimeFormat>();

function formatIn(timeZone: string): Intl.DateTimeFormat {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  formats.set(timeZone, format);
  return format;
}

function canonicalName(timeZone: string): string | undefined {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone }).resolvedOptions().timeZone;
  } catch {
    return undefined;
  }
}

/** The IANA name of a zone typed in any letter case. */
export function readZone(typed = "UTC"): string {
  const zone = typed.trim();
  if (/^(utc|gmt|z)$/i.test(zone)) return "UTC";
  // Intl would take "IST", which names several zones, and offsets, which EventBridge refuses.
  const canonical = zone.includes("/") ? canonicalName(zone) : undefined;
  // Intl also prefers old names, such as Asia/Calcutta, so a well-formed one stays as typed.
  if (canonical) return /^([A-Z][a-z]+[/_]?)+$/.test(zone) && !sameLetters(zone, canonical) ? zone : canonical;
  const known = Intl.supportedValuesOf("timeZone");
  const city = known.find((name) => name.toLowerCase().endsWith(`/${zone.toLowerCase().replaceAll(" ", "_")}`));
  const hint = suggestion(city ?? zone, known);
  throw new Refusal(`timezone: expected an IANA zone such as Europe/Paris, not ${quote(typed)}.${hint}`);
}

function sameLetters(a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase();
}

function readOffset(text: string): number {
  const [, sign, hours = 0, minutes = 0, seconds = 0] = /([+-])(\d\d):?(\d\d)?:?(\d\d)?$/.exec(text) ?? [];
  return (sign === "-" ? -1 : 1) * (Number(hours) * HOUR + Number(minutes) * MINUTE + Number(seconds) * SECOND);
}

export function wallTimeOf(instant: number, zone: string): number {
  return zone === "UTC" ? instant : instant + readOffset(formatIn(zone).format(instant));
}

/** The first instant at which the zone's clocks read this, or undefined if they jump over it. */
export function instantOf(wall: number, zone: string): number | undefined {
  const candidates = [wall - DAY, wall + DAY].map((near) => wall - (wallTimeOf(near, zone) - near));
  return candidates.sort((a, b) => a - b).find((instant) => wallTimeOf(instant, zone) === wall);
}

const DATE = /(\d{4})[-/.](\d\d?)[-/.](\d\d?)/;
const CLOCK = /(\d\d?):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(am|pm)?/;
const OFFSET = /z|utc|gmt|[+-](?:0\d|1[0-4])(?::?[0-5]\d)?/;
const TIME = new RegExp(`^${DATE.source}(?:(?:t|\\s+)${CLOCK.source}\\s*(${OFFSET.source})?)?$`);

/** The instant, to the second, that a user typed for `field`. Without an offset it is read in `zone`. */
export function readTime(field: string, typed: string, zone: string): number {
  const refuse = (why: string): Refusal => new Refusal(`${field}: ${quote(typed)} ${why}`);
  const match = TIME.exec(typed.trim().toLowerCase());
  if (!match)
    throw refuse("is not a time with the year first, such as 2027-01-03, 2027-01-03 12:15 or 2027-01-03T12:15:00Z");
  const [year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0] = match.slice(1, 7).map((n) => Number(n ?? 0));
  const [half, offset] = match.slice(7);
  const midnight = new Date(Date.UTC(year, month - 1, day));
  const isDate = midnight.getUTCMonth() === month - 1 && midnight.getUTCDate() === day;
  if (!isDate || hour > (half ? 12 : 23) || minute > 59 || second > 59) throw refuse("is not on the calendar or clock");
  if (year < 1970 || year > 2199) throw refuse("is outside the years 1970 to 2199");
  const hours = half ? (hour % 12) + (half === "pm" ? 12 : 0) : hour;
  const wall = midnight.getTime() + hours * HOUR + minute * MINUTE + second * SECOND;
  const instant = offset ? wall - readOffset(offset) : instantOf(wall, zone);
  if (instant === undefined) throw refuse(`does not exist in ${zone}: the clocks jump over it`);
  return instant;
}

/** As EventBridge writes a scheduled time: `2027-01-03T12:15:00Z`. */
export function formatTime(instant: number): string {
  return `${new Date(instant).toISOString().slice(0, 19)}Z`;
}
