import type { Context } from "../context.ts";
import type { Origin } from "../runs/entry.ts";
import { type EndStatus, isSuccess } from "../schema/status.ts";
import { passToResolver } from "./advance.ts";
import { pauseIfFailing } from "./close.ts";
import { raiseEvent } from "./events.ts";
import { gateKey, gates, nextInLine, OPEN_GATE, withCounted, without } from "./gate.ts";

export interface EndedRun {
  id: string;
  /** Counts reruns. */
  life: number;
  status: EndStatus;
  name: string;
  project?: string;
  tags: string[];
  origin?: Origin;
}

/** Called at least once each time that a run, sweep or pipeline ends. */
export async function onRunEnded(context: Context, ended: EndedRun): Promise<void> {
  const { id, life, status, name, project, tags, origin } = ended;
  if (origin) await leaveGate(context, ended, origin);
  const detail = { id, status, name, project, tags, schedule: origin?.schedule };
  await raiseEvent(context, { id: `${id}#${life}`, type: `run.${status}`, detail }, (origin?.depth ?? 0) + 1);
}

async function leaveGate(context: Context, { id, life, status }: EndedRun, origin: Origin): Promise<void> {
  const outcome = `${id}#${life}`;
  const { after } = await gates.update(context, gateKey(origin.schedule), (read = OPEN_GATE) => {
    if (read.counted.includes(outcome)) return undefined;
    // A cancel is somebody's choice, and says nothing about the schedule's health.
    const failuresInARow = isSuccess(status) ? 0 : read.failuresInARow + (status === "cancelled" ? 0 : 1);
    return { ...withCounted(without(read, [origin.firing]), outcome), failuresInARow };
  });
  const gate = after?.value ?? OPEN_GATE;
  await pauseIfFailing(context, origin.schedule, gate, origin.firing);
  const next = nextInLine(gate);
  if (next) await passToResolver(context, next);
}
