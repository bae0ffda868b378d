import pMap from "p-map";
import { messageOf } from "../../contract/errors.ts";
import type { Answer, Pull } from "../../rules/peers/answers.ts";
import { isUnstarted, pendingJobs, type RemoteJob } from "../../rules/peers/remote.ts";
import { openAttempt, type Run } from "../../rules/runs/run.ts";
import type { Context } from "../context.ts";
import { PARALLEL_WRITES } from "../paging.ts";
import { Asker } from "./asker.ts";
import { mustGiveWay } from "./give-way.ts";
import { withReportsFetched } from "./reports.ts";

/**
 * Tells these runs' peers what they have to know, and asks how things stand. Every request can be repeated, so this is
 * also how a lost start or stop is made up for. It never throws: a run that could not be served has no answers.
 */
export async function pullPeers(context: Context, runs: Run[]): Promise<Map<string, Pull>> {
  const concerned = runs.filter((run) => run.pull);
  const pulls = new Map<string, Pull>();
  if (concerned.length === 0) return pulls;
  const asker = new Asker(context);
  const at = context.clock.now();
  const failed = (error: unknown): void => context.log.warn(`could not ask a peer: ${messageOf(error)}`);

  const observed = new Map<string, Answer>();
  const quiet = concerned.flatMap((run) => pendingJobs(run).filter((job) => onlyNeedsWatching(run, job)));
  const observe = async (peer: string): Promise<void> => {
    const names = quiet.filter(({ remote }) => remote.peer === peer).map(({ name }) => name);
    for (const [name, answer] of await (await asker.at(peer)).observe(names)) observed.set(name, answer);
  };
  await Promise.all([...new Set(quiet.map(({ remote }) => remote.peer))].map((peer) => observe(peer).catch(failed)));

  const serve = async (run: Run): Promise<void> => {
    const jobs = pendingJobs(run);
    const answers = new Map<string, Answer>();
    const hear = async (job: RemoteJob, answer: Answer | undefined): Promise<void> => {
      if (answer) answers.set(job.name, await withReportsFetched(context, asker, run, job, answer));
    };
    const isWatched = jobs.every((job) => onlyNeedsWatching(run, job));
    const pull: Pull = { at: isWatched ? at : context.clock.now(), answers, dropped: [] };
    pulls.set(run.id, pull);
    for (const job of jobs) await hear(job, observed.get(job.name));
    for (const { name, peer } of run.dropped ?? []) {
      // One try will do, since its lease runs out anyway.
      pull.dropped.push(name);
      await (await asker.at(peer)).stop(name, "its initiator no longer needs it");
    }
    for (const job of jobs.filter((each) => each.sent > 0 && !onlyNeedsWatching(run, each)))
      await hear(job, await remind(asker, run, job));
    await reserveInOrder(asker, run, answers, await mustGiveWay(context, run));
  };
  await pMap(concerned, (run) => serve(run).catch(failed), { concurrency: PARALLEL_WRITES });
  return pulls;
}

function onlyNeedsWatching(run: Run, { remote }: RemoteJob): boolean {
  return remote.state === "started" && !openAttempt(run)?.verdict;
}

async function remind(asker: Asker, run: Run, { name, remote }: RemoteJob): Promise<Answer> {
  const { verdict, inherited } = openAttempt(run) ?? {};
  const peer = await asker.at(remote.peer);
  if (!verdict) return peer.start(name, inherited?.parties ?? {});
  // Another party's reason is not this peer's business.
  return peer.stop(
    name,
    `its run at the initiator ${verdict.status === "succeeded" ? "has succeeded" : "is stopping"}`,
  );
}

/** Reserves or renews the jobs that have not been started. None waits for a peer while it holds one that comes later. */
async function reserveInOrder(asker: Asker, run: Run, answers: Map<string, Answer>, givesWay: boolean): Promise<void> {
  const attempt = openAttempt(run);
  const unsent = pendingJobs(run).filter(({ sent }) => sent === 0);
  const isInOrder = (job: RemoteJob): boolean =>
    job.party !== undefined && !job.optional && (!attempt || isUnstarted(attempt));
  const line: { job: RemoteJob; id: string }[] = [];
  for (const job of unsent.filter(isInOrder)) {
    const peer = await asker.at(job.remote.peer);
    const greeting = peer.id === undefined ? await peer.greet() : undefined;
    if (peer.id === undefined) return void (greeting && answers.set(job.name, greeting));
    line.push({ job, id: peer.id });
  }

  let isHeldUp = givesWay;
  for (const { job, id } of line.sort((a, b) => (a.id < b.id ? -1 : 1))) {
    const isEarlier = id < (await asker.ownId());
    const ask = async (): Promise<Answer> =>
      attempt || isEarlier ? asker.reserve(run, job) : (await asker.at(job.remote.peer)).greet();
    const answer: Answer = isHeldUp ? { kind: "out-of-turn" } : await ask();
    answers.set(job.name, { ...answer, isEarlier });
    isHeldUp = !(answer.kind === "greeted" || (answer.kind === "view" && answer.view.phase === "reserved"));
  }
  if (isHeldUp) return;
  // Nothing waits for an optional party, so it comes last.
  for (const job of unsent.filter((each) => !isInOrder(each) && (attempt || !each.optional)))
    answers.set(job.name, await asker.reserve(run, job));
}
