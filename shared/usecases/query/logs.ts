import type { LogPage } from "../../contract/api/log-routes.ts";
import { Refusal, unknownName } from "../../contract/errors.ts";
import { isEnded } from "../../contract/schema/status.ts";
import { counted, SECOND } from "../../contract/units.ts";
import type { Context } from "../../engine/context.ts";
import { findEntry } from "../../engine/runs/find.ts";
import { allAttempts } from "../../engine/runs/store.ts";
import { type Job, streamOf } from "../../rules/jobs/job.ts";
import type { Attempt, Run } from "../../rules/runs/run.ts";

export interface LogRequest {
  attempt?: number;
  party?: string;
  rank?: number;
  cursor?: string;
}

/** A job's last lines reach CloudWatch a few seconds after it ends. A host's files have no such lag. */
const CLOUDWATCH_LAG = 6 * SECOND;

export async function readLogs(context: Context, id: string, request: LogRequest): Promise<LogPage> {
  const run = await findEntry(context, id);
  if (run.kind !== "run") {
    const example = run.kind === "sweep" ? `${id}.0` : `${id}.STEP`;
    throw new Refusal(`${id} is a ${run.kind}. Name one of its runs, such as ${example}; \`show ${id}\` lists them.`);
  }
  // A cursor is "attempt:job:token". A replaced worker's log goes on in its replacement's.
  const [, number, position = "0", token] = /^(\d+):(\d+):(.*)$/s.exec(request.cursor ?? "") ?? [];
  const attempt = await findAttempt(context, run, number ? Number(number) : request.attempt);
  const jobs = attempt && jobsOf(run, attempt, request);
  const job = jobs?.[Number(position)];
  if (!attempt || !job) return { text: "", attempt: null, cursor: "", more: false, complete: isEnded(run.status) };

  const stream = streamOf(job, request.rank ?? 0);
  const page = stream ? await context.executor.readLog(stream, token || undefined) : { text: "", token, more: false };
  const movesOn = !page.more && job.replaced === true;
  const lag = context.settings.hostProcesses || !stream ? 0 : CLOUDWATCH_LAG;
  const isOver = attempt.endedAt !== undefined && context.clock.now() >= attempt.endedAt + lag;
  return {
    text: page.text,
    attempt: attempt.number,
    cursor: `${attempt.number}:${movesOn ? `${Number(position) + 1}:` : `${position}:${page.token ?? ""}`}`,
    more: page.more || movesOn,
    complete: isOver && !page.more && !movesOn,
  };
}

async function findAttempt(context: Context, run: Run, number: number | undefined): Promise<Attempt | undefined> {
  if (number === undefined) return run.attempts.at(-1);
  const attempts = number > run.archived ? run.attempts : await allAttempts(context, run);
  const attempt = attempts.find((each) => each.number === number);
  const made = run.archived + run.attempts.length;
  // The next attempt of a live run may be waited for.
  if (attempt || (number === made + 1 && !isEnded(run.status))) return attempt;
  throw new Refusal(
    `attempt: run ${run.id} has had ${counted(made, "attempt")}, so there is no attempt ${number}`,
    "not-found",
  );
}

function jobsOf(run: Run, attempt: Attempt, { party = attempt.jobs[0]?.party, rank = 0 }: LogRequest): Job[] {
  const ofParty = attempt.jobs.filter((job) => job.party === party);
  if (ofParty.length === 0) throw unknownName("party name", party ?? "", Object.keys(run.given.parties ?? {}));
  const ranks = run.given.nodes ?? Math.max(...ofParty.map((job) => job.rank)) + 1;
  if (rank >= ranks) throw new Refusal(`rank: expected a number from 0 to ${ranks - 1}, not ${rank}`);
  return run.given.nodes ? ofParty : ofParty.filter((job) => job.rank === rank);
}
