import type { ChangeView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import { safe } from "../text.ts";

const MOST_IDS_SHOWN = 3;

function someOf(ids: string[]): string {
  return ids.slice(0, MOST_IDS_SHOWN).join(", ") + (ids.length > MOST_IDS_SHOWN ? ", …" : "");
}

/** `done` is the verb's past tense, such as "Cancelled". */
export function describeChange(done: string, { changed, unchanged, notes, othersLeft = 0 }: ChangeView): string {
  if (changed + unchanged + othersLeft === 0) return "No runs match.";
  const ending = notes.length === 0 ? "." : notes.length < unchanged ? ", such as:" : ":";
  const left = unchanged > 0 ? ` Left ${counted(unchanged, "run")} alone${ending}` : "";
  const idsByReason = new Map<string, string[]>();
  for (const { id, reason } of notes) idsByReason.set(reason, [...(idsByReason.get(reason) ?? []), id]);
  const lines = [...idsByReason].map(([reason, ids]) => `  ${someOf(ids)}: ${safe(reason)}`);
  const others =
    othersLeft > 0 ? [`Left ${counted(othersLeft, "run")} of others alone: changing them needs the role admin.`] : [];
  return [`${done} ${counted(changed, "run")}.${left}`, ...lines, ...others].join("\n");
}
