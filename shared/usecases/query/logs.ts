import type { LogPage } from "../../contract/api/log-routes.ts";
import { Refusal, unknownName } from "../../contract/errors.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { formatInstant, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { allAttempts } from "../../engine/runs/store.ts";
import type { LogText } from "../../ports/executor.ts";
import { PeerExecutor } from "../../ports/peers/executor.ts";
import { type Job, observationOf, streamOf } from "../../rules/jobs/job.ts";
import { nextAttemptNumber, noSuchAttempt } from "../../rules/runs/attempt.ts";
import { runsAsAttempted } from "../../rules/runs/record.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";

export interface LogRequest {
  attempt?: number;
  party?: string;
  rank?: number;
  cursor?: string;
  tail?: number;
  before?: string;
  timestamps?: boolean;
}

interface Place {
  attempt: number;
  /** Among the jobs that have had this party and rank. */
  position: number;
  token: string | undefined;
}

/** A job's last lines reach CloudWatch a few seconds after it ends. A host's files have no such lag. */
const CLOUDWATCH_LAG = 6 * SECOND;

const NO_TEXT: LogText = { text: "", times: [], token: undefined, more: false, earlier: undefined };

export async function readLogs(context: Context, id: string, request: LogRequest): Promise<LogPage> {
  const { tail, rank = 0 } = request;
  const place = placeOf(request);
  const run = await findEntry(context, id);
  if (run.kind !== "run") {
    const example = run.kind === "sweep" ? `${id}.0` : `${id}.STEP`;
    throw new Refusal(`${id} is a ${run.kind}. Name one of its runs, such as ${example}; \`show ${id}\` lists them.`);
  }
  const attempts = await attemptsFrom(context, run, place?.attempt ?? request.attempt);
  const [attempt] = attempts;
  const jobs = attempt ? jobsOf(runsAsAttempted(run, attempts).get(attempt.number) ?? run, attempt, request) : [];
  const position = place?.position ?? (tail === undefined ? 0 : jobs.length - 1);
  const job = jobs[position];
  if (!attempt || !job) {
    const nowhere = { attempt: null, cursor: "", earlier: null };
    return { ...contentOf(NO_TEXT, request), ...nowhere, more: false, complete: isEnded(run.status) };
  }

  const lag = context.settings.hostProcesses || !streamOf(job, rank) ? 0 : CLOUDWATCH_LAG;
  const isOver = attempt.endedAt !== undefined && context.clock.now() >= attempt.endedAt + lag;
  const page = await readJob(context, job, place?.token, request);
  const cursorAt = (position: number, token = ""): string => `${attempt.number}:${position}:${token}`;
  // A replaced worker's log goes on in its replacement's.
  const movesOn = tail === undefined && !page.more && job.replaced === true;
  const more = page.more || movesOn || Boolean(request.before);
  const earlierJob = position > 0 ? cursorAt(position - 1) : null;
  return {
    ...contentOf(page, request),
    attempt: attempt.number,
    cursor: movesOn ? cursorAt(position + 1) : cursorAt(position, page.token),
    earlier: page.earlier === undefined ? earlierJob : cursorAt(position, page.earlier),
    more,
    complete: isOver && !more && page.isComplete !== false,
  };
}

/** Reads the request's cursor, which is "attempt:job:token". */
function placeOf({ cursor, tail, before }: LogRequest): Place | undefined {
  if (cursor && tail !== undefined) throw new Refusal("tail: it reads backward, so it takes `before` and no `cursor`");
  if (before && !tail) throw new Refusal("before: it needs `tail`, the number of lines to read");
  const [, attempt, position, token] = /^(\d+):(\d+):(.*)$/s.exec(cursor || before || "") ?? [];
  if (before && !attempt) throw new Refusal("before: this is not the `earlier` of a page");
  return attempt ? { attempt: Number(attempt), position: Number(position), token: token || undefined } : undefined;
}

async function readJob(context: Context, job: Job, token: string | undefined, request: LogRequest): Promise<LogText> {
  const { tail, rank = 0 } = request;
  if (job.remote) return readAtPeer(context, job, job.remote.peer, token, tail);
  const stream = streamOf(job, rank);
  if (!stream) return { ...NO_TEXT, token };
  if (tail === undefined) return context.executor.readLog(stream, token);
  // Even a tail of no lines has to find the last, to go on after it. An empty token leads back from the end.
  const page = await context.executor.readLogEnd(stream, {
    lines: tail || 1,
    before: token,
    job: observationOf(job, rank),
  });
  return asTail(page, tail);
}

function asTail(page: LogText, tail: number): LogText {
  return tail > 0 ? page : { ...page, text: "", times: [], earlier: page.text ? "" : page.earlier };
}

async function readAtPeer(context: Context, job: Job, peer: string, token?: string, tail?: number): Promise<LogText> {
  if (job.sent === 0) return { ...NO_TEXT, token };
  const executor = await PeerExecutor.open(context, peer);
  const page = await executor.readLog(job.name, { token, lines: tail === undefined ? undefined : tail || 1 });
  return tail === undefined ? page : asTail(page, tail);
}

function contentOf({ text, times }: LogText, { timestamps }: LogRequest): Pick<LogPage, "text" | "lines" | "times"> {
  const instant = (time: number | undefined) => (time === undefined ? null : formatInstant(time));
  return { text, lines: times.length, times: timestamps ? times.map(instant) : undefined };
}

/** This attempt, by default the latest, and those after it. */
async function attemptsFrom(context: Context, run: Run, number: number | undefined): Promise<Attempt[]> {
  if (number === undefined) return run.attempts.slice(-1);
  const attempts = number > run.archived ? run.attempts : await allAttempts(context, run);
  const index = attempts.findIndex((each) => each.number === number);
  if (index >= 0) return attempts.slice(index);
  // The next attempt of a live run may be waited for.
  if (number === nextAttemptNumber(run) && !isEnded(run.status)) return [];
  throw noSuchAttempt(run, number);
}

function jobsOf(run: Run, attempt: Attempt, { party: asked, rank = 0 }: LogRequest): Job[] {
  // A peer need not let its party's log be read.
  const party = asked ?? (attempt.jobs.find(({ remote }) => !remote) ?? attempt.jobs[0])?.party;
  const ofParty = attempt.jobs.filter((job) => job.party === party);
  if (ofParty.length === 0) throw unknownName("party name", party ?? "", Object.keys(run.given.parties ?? {}));
  const ranks =
    (run.given.at === undefined ? run.given.nodes : undefined) ?? Math.max(...ofParty.map((job) => job.rank)) + 1;
  if (rank >= ranks) throw new Refusal(`rank: expected a number from 0 to ${ranks - 1}, not ${rank}`);
  return run.given.nodes ? ofParty : ofParty.filter((job) => job.rank === rank);
}
