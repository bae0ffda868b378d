import type { AuditEntry } from "../../contract/api/people-routes.ts";
import type { ApplyReport } from "../../contract/api/schedule-views.ts";
import { isMap } from "../spec/merge.ts";

/** What was done, as the audit trail keeps it. */
export type Deed = Pick<AuditEntry, "action" | "target" | "detail">;

/** Keeps nearly every entry within the 1 KB of one write unit. */
const MOST_DETAIL_CHARACTERS = 400;

/** Users choose what is in these, so only the keys are kept. */
const FREE_FORM = ["env", "slotEnv", "secrets", "params", "sweep", "sample", "trials", "metadata", "detail"];

/** The text fields whose values are kept. Any other may hold a secret, and so may one that is added later. */
const PLAIN_TEXT = [
  ...["name", "group", "project", "task", "tags", "addTags", "removeTags", "image", "gpuType", "gpusOf", "after"],
  ...["ids", "status", "run", "party", "unset", "inherit", "names", "type", "execution", "created", "updated"],
  ...["user", "users", "role", "iam", "tasks", "per", "then"],
  ...["url", "tokenFile", "tokenSecret", "roleArn", "overflow"],
  ...["cron", "every", "at", "from", "to", "overlap", "resolver", "latestProject", "latestTag"],
];

/** The fields of a request on one line, such as `group=gpu gpus=2 command env.LR`. */
export function detailOf(fields: unknown): string {
  let detail = "";
  for (const word of wordsOf(fields, [], false)) {
    detail += detail === "" ? word : ` ${word}`;
    if (detail.length > MOST_DETAIL_CHARACTERS) return `${detail.slice(0, MOST_DETAIL_CHARACTERS - 1)}…`;
  }
  return detail;
}

/** What changed says more than a file that is mostly as it was. */
export function deedOfApply({ changes, teamChanges = [] }: ApplyReport): Deed {
  const all = [...teamChanges, ...changes];
  const [created, updated] = ["created", "updated"].map((wanted) => {
    const names = all.filter(({ outcome }) => outcome === wanted).map(({ kind, name }) => `${kind}:${name}`);
    return names.length > 0 ? names : undefined;
  });
  return { action: "apply", target: null, detail: detailOf({ created, updated }) };
}

function* wordsOf(value: unknown, path: string[], isFreeForm: boolean): Generator<string> {
  const field = path.at(-1) ?? "";
  if (value === undefined || (field === "caller" && !isFreeForm)) return;
  if (isMap(value) && !(isFreeForm && path.at(-2) !== "slotEnv")) {
    const hides = isFreeForm || FREE_FORM.includes(field);
    for (const [key, inner] of Object.entries(value)) yield* wordsOf(inner, [...path, key], hides);
    return;
  }
  const isPlain = typeof value === "number" || typeof value === "boolean" || PLAIN_TEXT.includes(field);
  yield path.join(".") + (value === null || (isPlain && !isFreeForm) ? `=${textOf(value)}` : "");
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.slice(0, MOST_DETAIL_CHARACTERS).map(textOf).join(",");
  return /^[\w.:/@+*=-]+$/.test(String(value)) ? String(value) : JSON.stringify(value);
}
