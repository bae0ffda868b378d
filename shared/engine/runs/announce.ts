import { isEnded, isFailure } from "../../contract/schema/status.ts";
import { notify } from "../../ports/notify.ts";
import type { Entry } from "../../rules/runs/entry.ts";
import { specOf } from "../../rules/runs/run.ts";
import { countStatuses } from "../../rules/sets/status.ts";
import { plainNameOf } from "../../rules/spec/effective.ts";
import type { Context } from "../context.ts";
import { readTally } from "../sets/tally.ts";
import { saveLogs } from "./log-dir.ts";

/** Tells whoever asked that an entry has ended. False means that the reconciler has to do it. */
export async function announceEnd(context: Context, entry: Entry): Promise<boolean> {
  if (entry.kind === "run" && !(await saveLogs(context, entry))) return false;
  const { id, generation, status, origin } = entry;
  const { name, project, tags = [], notify: wish } = entry.kind === "run" ? specOf(entry) : entry;
  if (entry.path.length === 0 && isEnded(status)) {
    const plainName = entry.kind === "run" ? plainNameOf(entry.given) : (entry.plainName ?? name);
    await context.onEnded({ id, generation, status, name: plainName, project, tags, origin });
  }

  const tally = entry.kind !== "run" && wish ? await readTally(context, entry) : undefined;
  const counts = tally && countStatuses(tally.statuses);
  const best = tally?.best && { id: `${id}.${tally.best.position}`, value: tally.best.value };
  if (wish === "end" || (wish === "error" && isFailure(status) && status !== "cancelled")) {
    const lines = [
      `The ${entry.kind} ${id} (${name}) ended as ${status}${entry.reason ? `: ${entry.reason}` : ""}.`,
      ...Object.entries(counts ?? {}).map(([each, count]) => `  ${count} ${each}`),
      ...(best && entry.kind !== "run" ? [`The best at ${entry.goal} is ${best.id}, with ${best.value}.`] : []),
      "",
      `For more: slotwise ${isFailure(status) ? "why" : "show"} ${id}`,
    ];
    const subject = `Slotwise ${entry.kind} ${id} ${status}: ${name}`;
    await notify(context, {
      subject,
      text: lines.join("\n"),
      kind: entry.kind,
      id,
      name,
      status,
      reason: entry.reason ?? null,
      counts,
      best,
    });
  }
  return true;
}
