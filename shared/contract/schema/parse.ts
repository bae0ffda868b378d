import type * as z from "zod";
import { safeParse } from "zod";
import { bounds } from "../bounds.ts";
import { quote, Refusal, suggestion } from "../errors.ts";
import { dotted, isSmall, piecesOf } from "./pieces.ts";

const MOST_PROBLEMS_SHOWN = 5;
const MOST_PROBLEMS_SOUGHT = 100;
const REPORTING = { reportInput: true, error: inOurWords };

/** Validates input, or refuses it with the field, the value and what would be accepted. */
export function parse<T extends z.ZodType>(schema: T, input: unknown): z.output<T> {
  checkShape(input, 0);
  if (!isSmall(input)) checkPieces(schema, input);
  const result = schema.safeParse(input, REPORTING);
  if (result.success) return result.data;
  const { issues } = result.error;
  throw refusalOf(issues, issues.length - MOST_PROBLEMS_SHOWN);
}

/** zod gathers every problem before it answers, which for a large input with many takes seconds. */
function checkPieces(whole: z.ZodType, input: unknown): void {
  const issues: z.core.$ZodIssue[] = [];
  for (const { schema, value, path } of piecesOf(whole, input)) {
    for (const issue of safeParse(schema, value, REPORTING).error?.issues ?? []) {
      issues.push({ ...issue, path: [...path, ...issue.path] });
    }
    if (issues.length > MOST_PROBLEMS_SOUGHT) throw refusalOf(issues, "many");
  }
}

function refusalOf(issues: z.core.$ZodIssue[], more: number | "many"): Refusal {
  const shown = issues.slice(0, MOST_PROBLEMS_SHOWN).map(describe).join("\n");
  return new Refusal(issues.length > MOST_PROBLEMS_SHOWN ? `${shown}\nand ${more} more` : shown);
}

function checkShape(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth >= bounds.nesting) throw new Refusal(`the input is nested more than ${bounds.nesting} levels deep`);
  // zod drops this key without a word, and nothing may be lost silently.
  if (Object.hasOwn(value, "__proto__")) throw new Refusal('"__proto__" cannot be used as a name');
  for (const child of Array.isArray(value) ? value : Object.values(value)) checkShape(child, depth + 1);
}

function inOurWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === "invalid_type") return `expected ${TYPE_WORDS[issue.expected] ?? issue.expected}`;
  if (issue.code !== "unrecognized_keys") return undefined;
  const known = Object.keys((issue.inst as z.ZodObject).shape);
  const [first = ""] = issue.keys;
  const hint = suggestion(first, known) || ` Known fields: ${known.join(", ")}.`;
  return `unknown field ${issue.keys.slice(0, MOST_PROBLEMS_SHOWN).map(quote).join(", ")}.${hint}`;
}

function describe(issue: z.core.$ZodIssue): string {
  const field = dotted(issue.path);
  const prefix = field === "" ? "" : `${field}: `;
  if (issue.code === "invalid_key") return prefix + (issue.issues[0]?.message ?? issue.message);
  if (issue.code === "unrecognized_keys") return prefix + issue.message;
  const { message } = issue;
  if (issue.input === undefined) return `${prefix}${message}, but it is missing`;
  // What stands in place of a reference may be the secret itself.
  const showsValue = message.startsWith("expected") && !issue.path.includes("secrets");
  return showsValue ? `${prefix}${message}, not ${quote(issue.input)}` : prefix + message;
}

const TYPE_WORDS: Record<string, string> = { object: "a map", record: "a map", array: "a list", string: "text" };
