import type { ChangeView } from "../../shared/api/views.ts";
import { counted } from "../../shared/units.ts";
import { safe } from "../text.ts";

/** `done` is the verb's past tense, such as "Cancelled". */
export function describeChange(done: string, { changed, unchanged, notes }: ChangeView): string {
  if (changed + unchanged === 0) return "No runs match.";
  const left = unchanged > 0 ? ` Left ${counted(unchanged, "run")} alone${notes.length > 0 ? ":" : "."}` : "";
  const idsByReason = new Map<string, string[]>();
  for (const { id, reason } of notes) idsByReason.set(reason, [...(idsByReason.get(reason) ?? []), id]);
  const lines = [...idsByReason].map(([reason, ids]) => `  ${ids.join(", ")}: ${safe(reason)}`);
  if (notes.length > 0 && unchanged > notes.length) lines.push(`  and ${unchanged - notes.length} more`);
  return [`${done} ${counted(changed, "run")}.${left}`, ...lines].join("\n");
}
