import { bounds } from "../../contract/bounds.ts";
import { quote } from "../../contract/errors.ts";
import { REPORT_MARKER } from "../../contract/protocol.ts";
import { isResultName } from "../../contract/schema/goal.ts";
import { COLOURS, harmless } from "../log-text.ts";
import { isMap } from "../spec/merge.ts";
import type { Value } from "./value.ts";

/** A line of a log. Its id sorts as text, in the order of the log. */
export interface LogLine {
  id: string;
  text: string;
}

export interface Report {
  /** Orders all of a run's reports, and is the same each time that this one is delivered. */
  place: string;
  attempt: number;
  step?: number;
  /** null takes back what the name had. */
  values: [name: string, value: Value | null][];
  /** Why all of it counts for nothing. */
  malformed?: string;
  /** Why a part of it was left out. */
  notices: string[];
}

type Content = Omit<Report, "place" | "attempt">;

/** The reports in one job's lines. `position` is the job's in its attempt. */
export function reportsIn(lines: LogLine[], attempt: number, position: number): Report[] {
  const job = `${attempt.toString(36).padStart(4, "0")}${position.toString(36).padStart(2, "0")}`;
  const reports: Report[] = [];
  // Plain loops and no spreads, since a job may print a million of these and the scheduler has one thread.
  for (const { id, text } of lines) {
    const first = reports.length;
    for (const line of text.split("\n")) {
      for (const [index, draft] of line.split("\r").entries()) {
        const content = contentIn(draft, index > 0);
        if (!content) continue;
        const nth = reports.length - first;
        const place = `${job}${id}${nth === 0 ? "" : `.${String(nth).padStart(5, "0")}`}`;
        const { step, values, malformed, notices } = content;
        reports.push({ place, attempt, step, values, malformed, notices });
      }
    }
  }
  return reports;
}

function contentIn(draft: string, followsBar: boolean): Content | undefined {
  const at = draft.indexOf(REPORT_MARKER);
  if (at < 0) return undefined;
  const rest = draft.slice(at + REPORT_MARKER.length);
  // Such as a package of that scope.
  if (/^[^\s{]/.test(rest)) return undefined;
  if (visible(draft.slice(0, at)) === "") return contentOf(rest);
  if (!/^\s*\{/.test(rest)) return undefined;
  // A progress bar leaves its line open, so what is printed next follows it.
  return followsBar ? contentOf(rest) : malformed(`${REPORT_MARKER} does not begin its line`);
}

function visible(text: string): string {
  return (text.includes("\x1b") ? harmless(text).text.replace(COLOURS, "") : text).trim();
}

function malformed(reason: string): Content {
  return { values: [], notices: [], malformed: reason };
}

function contentOf(text: string): Content {
  if (Buffer.byteLength(text) > bounds.reportBytes) return malformed(`it is over ${bounds.reportBytes / 1024} KB`);
  const fields = parse(visible(text));
  if (!isMap(fields)) return malformed(`${quote(text.trim())} is not a JSON object`);
  const { step = null } = fields;
  if (step !== null && !(typeof step === "number" && step >= 0 && step <= Number.MAX_SAFE_INTEGER)) {
    return malformed(`its step${typeof step === "object" ? "" : `, ${quote(step)},`} is not a number from 0`);
  }
  const content: Content = { step: step ?? undefined, values: [], notices: [] };
  for (const [name, value] of Object.entries(fields)) {
    if (name === "step") continue;
    if (!isResultName(name)) {
      content.notices.push(`${quote(name)} was dropped: a name is 1 to ${bounds.resultNameBytes} bytes of plain text`);
      continue;
    }
    const obstacle = obstacleOf(value);
    if (obstacle) content.notices.push(`${quote(name)} was dropped: ${obstacle}`);
    const isOverflow = typeof value === "number" && !Number.isFinite(value);
    content.values.push([name, obstacle ? null : isOverflow ? String(value) : (value as Value | null)]);
  }
  return content;
}

function obstacleOf(value: unknown): string | undefined {
  if (typeof value === "object" && value !== null) return "it is not a number, text or switch";
  if (typeof value !== "string") return undefined;
  if (/[\0\p{Cs}]/u.test(value)) return "no program could be given this text";
  const isLong = Buffer.byteLength(JSON.stringify(value)) - 2 > bounds.resultTextBytes;
  return isLong ? `its text is over ${bounds.resultTextBytes} bytes` : undefined;
}

/** What Python prints beside JSON, through `json.dumps` or in an f-string. */
const PYTHON_WORDS: Record<string, string> = {
  nan: '"NaN"',
  inf: '"Infinity"',
  infinity: '"Infinity"',
  "-nan": '"NaN"',
  "-inf": '"-Infinity"',
  "-infinity": '"-Infinity"',
  true: "true",
  false: "false",
  none: "null",
};
const TOKEN = /"(?:[^"\\]|\\.)*"?|[-+.\w]+/g;
const MAY_NEED_REWRITING = /[:,[]\s*-?(?:[A-Za-z]|\d{16})/;

function parse(text: string): unknown {
  const json = !MAY_NEED_REWRITING.test(text)
    ? text
    : text.replace(TOKEN, (token) => {
        // As a number it would lose digits.
        if (/^-?\d{16,}$/.test(token) && !Number.isSafeInteger(Number(token))) return `"${token}"`;
        const word = token.toLowerCase();
        return Object.hasOwn(PYTHON_WORDS, word) ? (PYTHON_WORDS[word] ?? token) : token;
      });
  try {
    return JSON.parse(json);
  } catch {
    return undefined;
  }
}
