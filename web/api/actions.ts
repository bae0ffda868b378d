import { useMutation } from "@tanstack/preact-query";
import type { ChangeView } from "../../shared/contract/api/views.ts";
import { counted } from "../../shared/contract/units.ts";
import { announce } from "../parts/notices.tsx";
import { queryClient } from "./queries.ts";

/** Runs a change, tells the user the sentence that it answers with or its refusal, and refreshes the page's data. */
export function useAction(): { run(work: () => Promise<string>): void; busy: boolean } {
  const { mutate, isPending } = useMutation({
    mutationFn: (work: () => Promise<string>) => work(),
    onSuccess: (text) => announce({ text, failed: false }),
    onError: ({ message }) => announce({ text: message, failed: true }),
    onSettled: () => void queryClient.invalidateQueries(),
  });
  return { run: (work) => isPending || mutate(work), busy: isPending };
}

/** `done` is the verb's past tense, such as "Cancelled". */
export function describeChange(done: string, change: ChangeView): string {
  const [note] = change.notes;
  return [
    `${done} ${counted(change.changed, "run")}${change.done ? "." : " so far. The rest follow by themselves."}`,
    note && `Left ${counted(change.unchanged, "run")} alone (${note.id}: ${note.reason}).`,
  ]
    .filter(Boolean)
    .join(" ");
}
