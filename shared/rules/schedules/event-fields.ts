import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { TriggerEvent } from "../../contract/schema/schedule.ts";

const PLACEHOLDER = /\{\{event((?:\.[^.{}\s]+)+)\}\}/g;

export function usesEvent(value: unknown): boolean {
  return (JSON.stringify(value) ?? "").search(PLACEHOLDER) >= 0;
}

/** Fills each `{{event.PATH}}` once, as text. */
export function fillFromEvent(params: Record<string, string>, event?: TriggerEvent): Record<string, string> {
  let characters = 0;
  const filled = Object.entries(params).map(([name, value]) => [
    name,
    value.replace(PLACEHOLDER, (placeholder, path: string) => {
      const field = path.slice(1).split(".").reduce<unknown>(ownField, event);
      const text = typeof field === "string" ? field : JSON.stringify(field);
      characters += text?.length ?? 0;
      if (characters > bounds.specBytes) {
        throw new Refusal(`params.${name}: the event would fill in more than ${bounds.specBytes} characters`);
      }
      if (field !== undefined && field !== null && !text.includes("\0")) return text;
      const problem = event ? "the event has no text there" : "no event caused this firing";
      throw new Refusal(`params.${name} needs ${placeholder}, but ${problem}`);
    }),
  ]);
  return Object.fromEntries(filled);
}

function ownField(value: unknown, name: string): unknown {
  if (typeof value !== "object" || value === null || !Object.hasOwn(value, name)) return undefined;
  return (value as Record<string, unknown>)[name];
}
