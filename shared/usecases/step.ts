import * as z from "zod";
import { Refusal } from "../contract/errors.ts";
import type { Directive, StepEvent } from "../contract/protocol.ts";
import { name, runId } from "../contract/schema/fields.ts";
import { parse } from "../contract/schema/parse.ts";
import { specSchema } from "../contract/schema/spec.ts";
import { formatInstant } from "../contract/units.ts";
import type { Context } from "../engine/context.ts";
import { sendToken } from "../engine/driver/wake.ts";
import { pollJobs } from "../engine/jobs/poll.ts";
import { submitJobs } from "../engine/jobs/submit.ts";
import { audit } from "../engine/people/audit.ts";
import { actAsConsole } from "../engine/people/users.ts";
import { followLogs } from "../engine/results/follow.ts";
import { advance, commit } from "../engine/runs/commit.ts";
import { endOfSecond } from "../engine/runs/due.ts";
import { isRun, readEntry } from "../engine/runs/store.ts";
import { submitRun } from "../engine/runs/submit.ts";
import { applyPoll } from "../rules/jobs/observe.ts";
import { detailOf } from "../rules/people/deed.ts";
import { alarmDirective, directiveFor, finished, isWakeDue, refused, superseded } from "../rules/runs/directive.ts";
import type { Entry } from "../rules/runs/entry.ts";
import type { Wait } from "../rules/runs/entry-base.ts";
import { isMap } from "../rules/spec/merge.ts";
import { wakeDue } from "./reconcile/due.ts";
import { fireFromConsole } from "./schedule/console.ts";

/** One state of the run state machine. Each can run twice, and each checks that its execution is the run's driver. */
export async function runStep(context: Context, event: StepEvent): Promise<Directive> {
  if (event.step === "admit") return admitExecution(context, event.execution, event.input);
  const { alarm } = event.directive;
  if (alarm !== undefined) return event.step === "settle" ? ring(context, alarm) : event.directive;
  if ("token" in event) return wait(context, event);

  const id = event.directive.runId;
  const stored = id === null ? undefined : await readEntry(context, id);
  let entry = stored?.value;
  if (isRun(stored) && stored.value.driver?.name === event.execution) {
    if (event.step === "submit") {
      entry = await submitJobs(context, stored, event.execution);
    } else {
      // A deadline has passed. Batch is asked first, in case the job ended in time and its event is late.
      const poll = await pollJobs(context, [stored.value]);
      await followLogs(context, [stored.value], poll.reports.values());
      entry = await advance(context, stored, (draft, { now }) => applyPoll(draft, poll, now));
    }
  }
  return directiveTo(context, event.execution, id, entry);
}

function directiveTo(context: Context, execution: string, id: string | null, entry: Entry | undefined): Directive {
  return entry?.driver?.name === execution ? directiveFor(entry, context.clock.now()) : superseded(id);
}

/** Whatever else is due within the alarm's second relies on it too, so it rings until that second is over. */
async function ring(context: Context, alarm: number): Promise<Directive> {
  const isOver = context.clock.now() >= alarm;
  await wakeDue(context);
  return isOver ? finished({ alarm: formatInstant(alarm) }) : alarmDirective(alarm, alarm, context.clock.now());
}

const alarmInput = z.strictObject({ alarm: z.number() });
const driverInput = z.strictObject({ drive: runId });
const scheduleInput = z.strictObject({ schedule: name });

async function admitExecution(context: Context, execution: string, input: unknown): Promise<Directive> {
  try {
    if (isMap(input) && "alarm" in input) {
      const { alarm } = parse(alarmInput, input);
      return alarmDirective(endOfSecond(alarm), alarm, context.clock.now());
    }
    let id: string;
    if (isMap(input) && "drive" in input) {
      id = parse(driverInput, input).drive;
    } else if (isMap(input) && "schedule" in input) {
      const firing = await fireFromConsole(context, { ...parse(scheduleInput, input), execution });
      if (firing.status === "failed") return refused("Slotwise.FiringFailed", firing.reason ?? "the firing failed");
      if (!firing.runId) return finished({ ...firing });
      id = firing.runId;
    } else {
      const [principal, spec] = [await actAsConsole(context), parse(specSchema, input)];
      id = (await submitRun(context, principal, spec, { driver: execution })).id;
      await audit(context, principal, { action: "submit", target: id, detail: detailOf({ execution, ...spec }) });
    }
    return directiveTo(context, execution, id, (await readEntry(context, id))?.value);
  } catch (error) {
    if (error instanceof Refusal) return refused("Slotwise.Refused", error.message);
    throw error;
  }
}

/** Stores the token in the write that checks that there is still reason to wait. With no reason, sends it at once. */
async function wait(context: Context, event: Extract<StepEvent, { token: string }>): Promise<Directive> {
  const { execution, token, retryCount, directive } = event;
  const mine: Wait = {
    token,
    enteredAt: Date.parse(event.enteredTime),
    retryCount,
    next: event.step,
    until: directive.until,
  };
  const isOlderThan = (other: Wait): boolean =>
    mine.enteredAt === other.enteredAt ? mine.retryCount < other.retryCount : mine.enteredAt < other.enteredAt;

  const id = directive.runId;
  const committed =
    id === null
      ? undefined
      : await commit(context, id, (draft) => {
          const { driver } = draft;
          if (driver?.name !== execution || isWakeDue(draft, mine) || (driver.wait && isOlderThan(driver.wait))) return;
          driver.wait = mine;
        });
  const entry = committed?.after;
  const next = directiveTo(context, execution, id, entry);
  if (entry?.driver?.name !== execution || isWakeDue(entry, mine)) await sendToken(context, token, next);
  return next;
}
