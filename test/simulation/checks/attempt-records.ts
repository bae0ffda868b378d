import { isDeepStrictEqual } from "node:util";
import { attemptSpec, jobSpec } from "../../../shared/rules/runs/attempt-spec.ts";
import { runsAsAttempted } from "../../../shared/rules/runs/record.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import { attemptOf, runOf, type SimulatedJob } from "../job.ts";
import type { Check, Scene } from "./check.ts";

const SET_BY_SLOTWISE = /^(SLOTWISE_|NVIDIA_|RANK$|WORLD_SIZE$|PYTHONUNBUFFERED$|NCCL_SOCKET_IFNAME$)/;

/** An attempt's record equals what its jobs were given, and never changes. Only its timeout can, until it ends. */
export function attemptRecords({ world, records, settings }: Scene): Check {
  const seen = new Map<string, { spec: object; hasEnded: boolean }>();

  function compareWithJob(run: Run, job: SimulatedJob): void {
    const attempt = run.attempts.find(({ number }) => String(number) === job.env.SLOTWISE_ATTEMPT);
    const stored = attempt?.jobs.find(({ name }) => name === job.name);
    if (!attempt || !stored) return;
    const then = runsAsAttempted(run, run.attempts).get(attempt.number);
    const { command = [], env = {} } = then ? jobSpec(settings, then, attempt, stored) : {};
    const given = Object.fromEntries(Object.entries(job.env).filter(([name]) => !SET_BY_SLOTWISE.test(name)));
    // Nodes get their command through a shell.
    const words = job.nodes > 0 ? job.command.at(-1)?.split("; exec '")[1]?.slice(0, -1).split("' '") : job.command;
    world.count("records compared");
    if (!isDeepStrictEqual([words, given], [command, env]))
      world.fail(
        `record: ${attemptOf(job)} got ${JSON.stringify([words, given])}, not ${JSON.stringify([command, env])}`,
      );
  }

  return {
    jobSubmitted(job) {
      const run = records.run(runOf(job));
      if (run) compareWithJob(run, job);
    },
    runWritten(_, run) {
      const runs = runsAsAttempted(run, run.attempts);
      // Until its first submit, a live attempt has not been given anything.
      for (const attempt of run.attempts.filter(({ inherited, endedAt }) => inherited ?? endedAt)) {
        const key = `${run.id} attempt ${attempt.number}`;
        const then = runs.get(attempt.number);
        const earlier = seen.get(key);
        const spec = JSON.parse(JSON.stringify(then ? attemptSpec(settings, then, attempt) : {}));
        const expected = earlier?.hasEnded ? earlier.spec : { ...(earlier?.spec ?? spec), timeout: spec.timeout };
        if (!isDeepStrictEqual(spec, expected))
          world.fail(`record: that of ${key} changed from ${JSON.stringify(expected)} to ${JSON.stringify(spec)}`);
        seen.set(key, { spec, hasEnded: attempt.endedAt !== undefined });
      }
    },
  };
}
