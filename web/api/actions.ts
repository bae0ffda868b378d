import { useMutation } from "@tanstack/preact-query";
import type { ChangeView, RunView, SetView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import { capitalised } from "../format.ts";
import { announce } from "../parts/notices.tsx";
import { ApiError, isRefused } from "./call.ts";
import { isOutage } from "./connection.ts";
import { queryClient } from "./queries.ts";

/** What a change is aimed at. */
export type Subject = SetView | Pick<RunView, "kind" | "id" | "name" | "status" | "group" | "user">;

/** A change. It answers with a sentence for the user, and may offer a further change, such as "Undo". */
type Work = () => Promise<string | { text: string; offer?: { title: string; work: Work } }>;

async function perform(work: Work): Promise<void> {
  try {
    const outcome = await work();
    const { text, offer } = typeof outcome === "string" ? { text: outcome, offer: undefined } : outcome;
    announce({ text, failed: false, offer: offer && { title: offer.title, accept: () => perform(offer.work) } });
  } catch (error) {
    const cause = error instanceof Error ? error.message : String(error);
    const text = isRefused(error) ? `Refused, and nothing was changed. ${capitalised(cause)}` : cause;
    announce({ text, failed: true, isOutage: error instanceof ApiError && isOutage(error.status) });
  }
  void queryClient.invalidateQueries();
}

/** Runs a change, tells the user its outcome or its refusal, and refreshes the page's data. */
export function useAction(): { run(work: Work): void; busy: boolean } {
  const { mutate, isPending } = useMutation({ mutationFn: perform });
  return { run: (work) => isPending || mutate(work), busy: isPending };
}

function nameChanged(count: number, subject: Subject | undefined): string {
  const runs = counted(count, "run");
  if (!subject || count === 0) return runs;
  const named = `${subject.kind} ${subject.id} (${subject.name})`;
  return subject.kind === "run" ? named : `${runs} of ${named}`;
}

/** `done` is the verb's past tense, such as "Cancelled", and `subject` is what the change was aimed at. */
export function describeChange(done: string, change: ChangeView, subject?: Subject): string {
  const [note] = change.notes;
  return [
    `${done} ${nameChanged(change.changed, subject)}${change.done ? "." : " so far. The rest follow by themselves."}`,
    note && `Left ${counted(change.unchanged, "run")} alone (${note.id}: ${note.reason}).`,
    change.othersLeft && `Left ${counted(change.othersLeft, "run")} alone that you may not change.`,
  ]
    .filter(Boolean)
    .join(" ");
}
