import { closest, distance } from "fastest-levenshtein";

export type RefusalKind = "invalid" | "unauthenticated" | "forbidden" | "not-found" | "conflict" | "too-large";

/** A request that will never work as given. Its message is shown to the user as it stands. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  constructor(
    message: string,
    readonly kind: RefusalKind = "invalid",
    /** For a program to tell it by: the problem's `type`. */
    readonly type?: string,
  ) {
    super(message);
  }
}

const MOST_NAMES_LISTED = 12;

/** Refuses an unknown name, and says which names would be accepted. */
export function unknownName(what: string, name: string, known: string[], kind: RefusalKind = "invalid"): Refusal {
  const listed = known.slice(0, MOST_NAMES_LISTED).join(", ") + (known.length > MOST_NAMES_LISTED ? ", …" : "");
  const choices = known.length === 0 ? `There are no ${what}s.` : `Known ${what}s: ${listed}.`;
  return new Refusal(`unknown ${what} ${quote(name)}.${suggestion(name, known)} ${choices}`, kind);
}

/** " Did you mean …?" when one of the known names is a near miss, otherwise nothing. */
export function suggestion(name: string, known: string[]): string {
  if (known.length === 0 || name.length > 100) return "";
  const nearest = closest(name, known);
  return distance(name.toLowerCase(), nearest.toLowerCase()) <= 2 ? ` Did you mean ${quote(nearest)}?` : "";
}

/** A user's value, escaped and cut short for a message. */
export function quote(value: unknown): string {
  const text = JSON.stringify(value) ?? String(value);
  return text.length > 80 ? `${text.slice(0, 79)}…` : text;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

const READ_FAULTS: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission denied",
};

/** Why a file could not be read. */
export function readFault(error: unknown): string {
  return READ_FAULTS[(error as { code?: string }).code ?? ""] ?? messageOf(error);
}

/** The HTTP status of an SDK error, where the service answered. */
export function httpStatusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

/** The SDK tells its errors apart by name. */
export function isNamed(error: unknown, ...names: string[]): boolean {
  return error instanceof Error && names.includes(error.name);
}
