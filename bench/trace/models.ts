/** Times are seconds. */
export interface TraceJob {
  submit: number;
  seconds: number;
  gpus: number;
  timeout: number;
  team?: string;
}

interface Started {
  job: TraceJob;
  at: number;
}

/** Chooses which of the waiting jobs, oldest first, start now. */
type Policy = (waiting: TraceJob[], running: Started[], free: number, now: number) => TraceJob[];

/** No job passes an older one. */
export const firstCome: Policy = (waiting, _running, free) => {
  let left = free;
  const blocked = waiting.findIndex(({ gpus }) => {
    left -= gpus;
    return left < 0;
  });
  return blocked < 0 ? waiting : waiting.slice(0, blocked);
};

/** EASY backfilling: a job may pass the oldest waiting one if, going by timeouts, that cannot delay it. */
export const easy: Policy = (waiting, running, free, now) => {
  const chosen = firstCome(waiting, running, free, now);
  const [head, ...behind] = waiting.slice(chosen.length);
  if (!head) return chosen;
  let left = free - gpusOf(chosen);
  const holders = [...running, ...chosen.map((job) => ({ job, at: now }))];
  const freeAt = (time: number) =>
    left + gpusOf(holders.filter((each) => latestEnd(each) <= time).map(({ job }) => job));
  const reservedAt = Math.min(...holders.map(latestEnd).filter((time) => freeAt(time) >= head.gpus));
  let spare = freeAt(reservedAt) - head.gpus;
  for (const job of behind) {
    const endsInTime = now + job.timeout <= reservedAt;
    if (job.gpus > left || (!endsInTime && job.gpus > spare)) continue;
    chosen.push(job);
    left -= job.gpus;
    if (!endsInTime) spare -= job.gpus;
  }
  return chosen;
};

/** Each job's wait under a scheduler that takes no time itself. The jobs are in order of submission, and each fits. */
export function waitsUnder(policy: Policy, jobs: TraceJob[], cards: number): number[] {
  const waits = new Map<TraceJob, number>();
  let waiting: TraceJob[] = [];
  let running: Started[] = [];
  let arrived = 0;
  while (waits.size < jobs.length) {
    const now = Math.min(jobs[arrived]?.submit ?? Infinity, ...running.map(endOf));
    if (now === Infinity) throw new Error(`a job needs more than ${cards} GPUs`);
    running = running.filter((started) => endOf(started) > now);
    for (let next = jobs[arrived]; next && next.submit <= now; next = jobs[++arrived]) waiting.push(next);
    for (const job of policy(waiting, running, cards - gpusOf(running.map(({ job }) => job)), now)) {
      waits.set(job, now - job.submit);
      running.push({ job, at: now });
    }
    waiting = waiting.filter((job) => !waits.has(job));
  }
  return jobs.map((job) => waits.get(job) ?? 0);
}

function gpusOf(jobs: TraceJob[]): number {
  return jobs.reduce((sum, { gpus }) => sum + gpus, 0);
}

function endOf({ job, at }: Started): number {
  return at + Math.min(job.seconds, job.timeout);
}

function latestEnd({ job, at }: Started): number {
  return at + job.timeout;
}
