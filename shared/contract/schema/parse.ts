import type * as z from "zod";
import { bounds } from "../bounds.ts";
import { quote, Refusal, suggestion } from "../errors.ts";

const MOST_PROBLEMS_SHOWN = 5;

/** Validates input, or refuses it with the field, the value and what would be accepted. */
export function parse<T extends z.ZodType>(schema: T, input: unknown): z.output<T> {
  checkShape(input, 0);
  const result = schema.safeParse(input, { reportInput: true, error: inOurWords });
  if (result.success) return result.data;
  const problems = result.error.issues.map(describe);
  const more = problems.length - MOST_PROBLEMS_SHOWN;
  throw new Refusal(problems.slice(0, MOST_PROBLEMS_SHOWN).join("\n") + (more > 0 ? `\nand ${more} more` : ""));
}

function checkShape(value: unknown, depth: number): void {
  if (typeof value !== "object" || value === null) return;
  if (depth >= bounds.nesting) throw new Refusal(`the input is nested more than ${bounds.nesting} levels deep`);
  // zod drops this key without a word, and nothing may be lost silently.
  if (Object.hasOwn(value, "__proto__")) throw new Refusal('"__proto__" cannot be used as a name');
  for (const child of Object.values(value)) checkShape(child, depth + 1);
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
  const field = issue.path.map((part) => String(part).slice(0, 80)).join(".");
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
