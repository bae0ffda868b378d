import { Cron } from "croner";
import cronstrue from "cronstrue";
import { quote, Refusal } from "../../contract/errors.ts";
import {
  compact,
  DAY_FIELD,
  expand,
  type Field,
  HOUR_FIELD,
  MINUTE_FIELD,
  MONTH_FIELD,
  readValue,
  UNIX_WEEKDAY_FIELD,
  WEEKDAY_FIELD,
  YEAR_FIELD,
} from "./cron-fields.ts";
import { instantOf, wallTimeOf } from "./zones.ts";

const NICKNAMES = new Map([
  ["@hourly", "0 * * * *"],
  ["@daily", "0 0 * * *"],
  ["@midnight", "0 0 * * *"],
  ["@weekly", "0 0 * * 0"],
  ["@monthly", "0 0 1 * *"],
  ["@yearly", "0 0 1 1 *"],
  ["@annually", "0 0 1 1 *"],
]);

const LONGEST_EXPRESSION = 256 - "cron()".length;

/**
 * The EventBridge expressions that together fire exactly when the typed one does. There are two where Unix cron
 * names both a day of the month and a day of the week; a time that both give is still one firing.
 */
export function translateCron(typed: string): string[] {
  try {
    const expressions = translate(typed);
    if (expressions.every((expression) => expression.length <= LONGEST_EXPRESSION)) return expressions;
    throw new Refusal(`EventBridge takes at most ${LONGEST_EXPRESSION} characters; split it over two schedules`);
  } catch (error) {
    throw error instanceof Refusal ? new Refusal(`invalid cron ${quote(typed)}: ${error.message}`) : error;
  }
}

function translate(typed: string): string[] {
  const clean = typed
    .trim()
    .toLowerCase()
    .replace(/^cron\s*\((.*)\)$/, "$1")
    .trim();
  if (clean.startsWith("@") && !NICKNAMES.has(clean))
    throw new Refusal(`use one of ${[...NICKNAMES.keys()].join(", ")}`);
  const fields = (NICKNAMES.get(clean) ?? clean).replace(/,\s+/g, ",").split(/\s+/);
  const unix = fields.length === 5;
  if (!unix && fields.length !== 6) {
    throw new Refusal(`expected 5 fields (minute hour day month weekday) or EventBridge's 6, not ${fields.length}`);
  }
  const [minute = "", hour = "", day = "", month = "", weekday = "", year = "*"] = fields;
  if (!unix && (day === "?") === (weekday === "?")) {
    throw new Refusal(
      "six fields are EventBridge's (minute hour day month weekday year), with ? in just one day field",
    );
  }
  const clock = `${plain(MINUTE_FIELD, minute)} ${plain(HOUR_FIELD, hour)}`;
  const days = readDays(day);
  const weekdays = readWeekdays(unix ? UNIX_WEEKDAY_FIELD : WEEKDAY_FIELD, weekday);
  const byDay = (which: string): string =>
    `${clock} ${which} ${plain(MONTH_FIELD, month)} ? ${plain(YEAR_FIELD, year)}`;
  const byWeekday = `${clock} ? ${plain(MONTH_FIELD, month)} ${weekdays} ${plain(YEAR_FIELD, year)}`;

  // In Unix cron either day field is enough, unless one starts with a star: then both must match.
  if (!/^[*?]/.test(day) && !/^[*?]/.test(weekday)) {
    return days === "*" || weekdays === "*" ? [byDay("*")] : [byDay(days), byWeekday];
  }
  if (weekdays === "*") return [byDay(days)];
  if (days === "*") return [byWeekday];
  throw new Refusal("with a step on *, a day must match both day fields, which EventBridge cannot express");
}

function plain(field: Field, text: string): string {
  return compact(field, expand(field, text));
}

function readDays(text: string): string {
  if (text === "?") return "*";
  if (text === "l" || text === "lw") return text.toUpperCase();
  if (/^\d+w$/.test(text)) return `${readValue(DAY_FIELD, text.slice(0, -1))}W`;
  if (/[lw]/.test(text)) throw new Refusal(`L, LW and a day with W must stand alone, not as in ${quote(text)}`);
  return plain(DAY_FIELD, text);
}

function readWeekdays(field: Field, text: string): string {
  if (text === "?") return "*";
  if (text === "l") return "7";
  const fromSunday = (value: number): number => ((value - field.least) % 7) + 1;
  const [, weekday, which] = /^(\w+?)(l|#[1-5])$/.exec(text) ?? [];
  if (weekday && which) return `${fromSunday(readValue(field, weekday))}${which.toUpperCase()}`;
  if (/[l#]/.test(text)) throw new Refusal(`a weekday with L or #1 to #5 must stand alone, not as in ${quote(text)}`);
  return compact(WEEKDAY_FIELD, expand(field, text).map(fromSunday));
}

const MOST_CACHED = 1_000;
const matchers = new Map<string, Cron>();

/** Matches wall times only, so that neither the library's rules for daylight saving nor the host's zone matter. */
function matcherOf(expression: string): Cron {
  if (matchers.size >= MOST_CACHED) matchers.clear();
  const matcher =
    matchers.get(expression) ??
    new Cron(`0 ${expression.replace("?", "*")}`, {
      utcOffset: 0,
      mode: "7-part",
      alternativeWeekdays: true,
      sloppyRanges: true,
    });
  matchers.set(expression, matcher);
  return matcher;
}

/** The first time after `after` for a translated expression. A skipped local time never fires; a repeated one once. */
export function nextCronTime(expression: string, zone: string, after: number): number | undefined {
  const matcher = matcherOf(expression);
  let wall = matcher.nextRun(new Date(wallTimeOf(after, zone)));
  for (; wall && wall.getUTCFullYear() <= YEAR_FIELD.most; wall = matcher.nextRun(wall)) {
    const instant = instantOf(wall.getTime(), zone);
    if (instant !== undefined && instant > after) return instant;
  }
  return undefined;
}

export function describeCron(expression: string): string {
  return cronstrue.toString(`0 ${expression}`, { use24HourTimeFormat: true, dayOfWeekStartIndexZero: false });
}
