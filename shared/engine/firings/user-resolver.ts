import { isNamed, messageOf, quote, Refusal, unknownName } from "../../contract/errors.ts";
import { parse } from "../../contract/schema/parse.ts";
import { type ResolverInput, resolverAnswerSchema, scheduleBounds } from "../../contract/schema/schedule.ts";
import type { Settings } from "../../contract/settings.ts";
import { formatDuration, SECOND } from "../../contract/units.ts";
import { formatTime } from "../../rules/schedules/zones.ts";
import type { Context } from "../context.ts";
import type { Firing, Progress } from "./firing.ts";

/** Lambda turned the call away before the function ran, and may take it later. */
const TURNED_AWAY = ["TooManyRequestsException", "ResourceConflictException", "ResourceNotReadyException"];
const MOST_TRIES = 6;
const MOST_ERROR_CHARACTERS = 500;

export function functionOf({ resolvers }: Settings, resolver: string): string {
  const name = Object.hasOwn(resolvers, resolver) ? resolvers[resolver] : undefined;
  if (name === undefined) throw unknownName("resolver", resolver, Object.keys(resolvers));
  return name;
}

/** By then the Lambda that makes the call has itself been stopped. */
export function deadlineOfCall(context: Context): number {
  return context.clock.now() + (context.settings.resolverTimeoutSeconds + 35) * SECOND;
}

/** Calls a user's resolver, at most once, and says where that leaves the firing. */
export async function callResolver(context: Context, resolver: string, firing: Firing): Promise<Progress> {
  const { id, schedule, scheduledTime, event } = firing;
  const input: ResolverInput = { id, schedule, scheduledTime: formatTime(scheduledTime), event };
  const request = { FunctionName: functionOf(context.settings, resolver), Payload: JSON.stringify(input) };
  const failed = (what: string): Progress => ({ stage: "failed", reason: `the resolver ${resolver} ${what}` });
  for (let tries = 1; ; tries++) {
    try {
      const reply = await withinTimeout(context, context.lambda.invoke(request));
      if (!reply) return failed(`timed out after ${formatDuration(context.settings.resolverTimeoutSeconds)}`);
      const payload = new TextDecoder().decode(reply.Payload);
      if (reply.FunctionError) return failed(`failed: ${errorIn(payload).slice(0, MOST_ERROR_CHARACTERS)}`);
      return readAnswer(resolver, payload);
    } catch (error) {
      if (error instanceof Refusal) return failed(error.message);
      if (!isNamed(error, ...TURNED_AWAY)) return failed(`could not be called: ${messageOf(error)}`);
      if (tries === MOST_TRIES) return { stage: "admitted" };
      await context.clock.sleep((1 + context.random()) * 100 * 2 ** tries);
    }
  }
}

async function withinTimeout<T>({ settings }: Context, call: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(() => resolve(undefined), settings.resolverTimeoutSeconds * SECOND);
  });
  return Promise.race([call, expiry]).finally(() => clearTimeout(timer));
}

function jsonIn(payload: string): unknown {
  try {
    return JSON.parse(payload || "null");
  } catch {
    return payload;
  }
}

function errorIn(payload: string): string {
  return String((jsonIn(payload) as { errorMessage?: unknown } | null)?.errorMessage ?? payload);
}

function readAnswer(resolver: string, payload: string): Progress {
  if (Buffer.byteLength(payload) > scheduleBounds.definitionBytes) {
    throw new Refusal(`returned more than ${scheduleBounds.definitionBytes} bytes`);
  }
  const value = jsonIn(payload);
  if (value === null) return { stage: "skipped", reason: `the resolver ${resolver} returned null` };
  try {
    return {
      stage: "answered",
      answer: parse(resolverAnswerSchema, typeof value === "string" ? { task: value } : value),
    };
  } catch (error) {
    throw new Refusal(`returned ${quote(value)}, not a task id, { task, params, env } or null (${messageOf(error)})`);
  }
}
