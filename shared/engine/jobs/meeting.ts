import { Refusal } from "../../contract/errors.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { HOUR } from "../../contract/units.ts";
import { partyPortKey } from "../../ports/keys.ts";
import { Table } from "../../ports/table.ts";
import { launchOf } from "../../rules/jobs/request.ts";
import { type Attempt, openAttempt, type Run } from "../../rules/runs/run.ts";
import type { Inherited } from "../../rules/spec/launch.ts";
import { mustMeet, PARTY_PORTS } from "../../rules/spec/meeting.ts";
import { overridesOf } from "../../rules/spec/overrides.ts";
import type { Context } from "../context.ts";
import { readInherited } from "../groups/store.ts";
import { readRun } from "../runs/store.ts";

/** A port is its attempt's until that ends, or its run's if it names no attempt. Nothing has to give it back. */
interface PortClaim {
  at: number;
  run?: string;
  attempt?: number;
  /** Until its run is stored: whose party it is kept for, who may ask for it again. */
  party?: string;
}
type Holder = Omit<PortClaim, "at">;

const claims = new Table<PortClaim>();

/** How long a port is kept for a run that is still to be stored. */
const UNHELD_CLAIM = HOUR;
const MOST_TRIES = 200;

/** Where a party that will run here is to listen. It gets `port` if that is free. */
export async function endpointFor(context: Context, port?: number, holder: Holder = {}): Promise<Endpoint> {
  const { advertise, hostProcesses } = context.settings;
  const address = advertise ?? (hostProcesses ? "127.0.0.1" : undefined);
  const { first, last } = PARTY_PORTS;
  for (let tries = 0; tries < MOST_TRIES; tries++) {
    const isAsked = tries === 0 && port !== undefined && port >= first && port <= last;
    const tried = isAsked ? port : first + Math.floor(context.random() * (last - first + 1));
    if (await claim(context, tried, holder)) return { ...(address && { address }), port: tried };
  }
  throw new Error(`no port between ${first} and ${last} is free for a party`);
}

/** Makes a port that `endpointFor` gave this run's, however long it waits, and frees it when the run ends. */
export async function holdEndpoint(context: Context, { port }: Endpoint, run: string): Promise<void> {
  await claims.update(context, partyPortKey(port), (held) =>
    held?.run === undefined ? { at: context.clock.now(), run } : undefined,
  );
}

async function claim(context: Context, port: number, holder: Holder): Promise<boolean> {
  const key = partyPortKey(port);
  const held = await claims.get(context, key);
  const isOwn = (found: typeof held): boolean => holder.party !== undefined && found?.value.party === holder.party;
  if (held && !isOwn(held) && (await stands(context, held.value))) return false;
  if ((await context.machine?.canListen?.(port)) === false) return false;
  const written = await claims.write(context, key, { ...holder, at: context.clock.now() }, held);
  return written !== undefined || isOwn(await claims.get(context, key));
}

async function stands(context: Context, { at, run: id, attempt }: PortClaim): Promise<boolean> {
  if (id === undefined) return context.clock.now() < at + UNHELD_CLAIM;
  const run = (await readRun(context, id))?.value;
  if (!run) return false;
  return attempt === undefined ? !isEnded(run.status) : openAttempt(run)?.number === attempt;
}

/** What an attempt's jobs get from outside their spec. Each call draws new ports, so the attempt has to keep it. */
export async function inheritedOf(context: Context, run: Run, attempt: Attempt): Promise<Inherited> {
  const inherited = await readInherited(context, attempt.group, attempt.slots);
  const parties = await meetingOf(context, run, attempt);
  if (!parties) return inherited;
  const whole = { ...inherited, parties };
  if (run.hosted || mustMeet(run.given) || fitsBatch(context, run, { ...attempt, inherited: whole })) return whole;
  context.log.warn(`run ${run.id}: its jobs have no room for their parties' ports`, { runId: run.id });
  return inherited;
}

/** A run that was accepted without room for its parties' variables has to start all the same. */
function fitsBatch({ settings }: Context, run: Run, attempt: Attempt): boolean {
  if (settings.hostProcesses) return true;
  try {
    for (const job of attempt.jobs) overridesOf(settings, launchOf(run, attempt, job), 1_000_000);
    return true;
  } catch (error) {
    if (error instanceof Refusal) return false;
    throw error;
  }
}

/** Where each party of an attempt listens. */
async function meetingOf(context: Context, run: Run, attempt: Attempt): Promise<Record<string, Endpoint> | undefined> {
  const hosted = run.hosted?.party;
  if (hosted) {
    await holdEndpoint(context, hosted.endpoint, run.id);
    return { ...hosted.others, [hosted.name]: hosted.endpoint };
  }
  const parties: Record<string, Endpoint> = {};
  for (const { party, rank, remote } of attempt.jobs) {
    if (party === undefined || rank > 0) continue;
    const holder = { run: run.id, attempt: attempt.number };
    const endpoint = remote ? remote.endpoint : await endpointFor(context, undefined, holder);
    if (endpoint) parties[party] = endpoint;
  }
  return Object.keys(parties).length > 0 ? parties : undefined;
}
