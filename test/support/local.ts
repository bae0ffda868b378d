import { cpSync, existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { createClient } from "../../client/index.ts";
import { type Local, type LocalOptions, startLocal } from "../../local/start.ts";
import type { RunView } from "../../shared/contract/api/views.ts";
import { RUN_PARAMETER } from "../../shared/contract/protocol.ts";
import type { SpecInput } from "../../shared/contract/schema/spec.ts";
import { openDynalite } from "./dynalite.ts";
import { createGate, killJobs, recordingLog } from "./jobs.ts";

export { temporaryFolder } from "./jobs.ts";

const END_STATUSES = ["succeeded", "skipped", "failed", "timed-out", "cancelled", "upstream-failed"];

export interface HarnessOptions extends Partial<LocalOptions> {
  /** For a test that needs one adapter. The others run on SQLite, or on what `SLOTWISE_TEST_STORE` names. */
  store?: "sqlite" | "dynamodb";
}

/** dynalite, with a copy of the home folder's tables if it is of format 1. */
function dynaliteFor(home: string, scratch: string) {
  const [tables, copy] = [join(home, "tables"), join(scratch, "dynalite")];
  if (!existsSync(tables)) return openDynalite();
  cpSync(tables, copy, { recursive: true });
  return openDynalite(copy);
}

export type Harness = Awaited<ReturnType<typeof startHarness>>;

/** A scheduler for the current test. It is closed, and its jobs are killed, when the test ends. */
export async function useLocal(options: HarnessOptions = {}): Promise<Harness> {
  const harness = await startHarness(options);
  onTestFinished(harness.close);
  return harness;
}

/** A whole scheduler in this process, on a temporary home and without GPUs unless `gpus` names some. */
export async function startHarness(options: HarnessOptions = {}) {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "slotwise-")));
  const home = options.home ?? join(scratch, "home");
  const { log, lines, until } = recordingLog(options.log);
  const store = options.store ?? (options.wrap as { store?: string })?.store ?? process.env.SLOTWISE_TEST_STORE;
  if (store && !["sqlite", "dynamodb"].includes(store)) throw new Error(`SLOTWISE_TEST_STORE: no store is ${store}`);
  const dynalite = store === "dynamodb" ? await dynaliteFor(home, scratch) : undefined;
  const start = async (changes: Partial<LocalOptions>): Promise<Local> => {
    const started = await startLocal({
      gpus: "none",
      graceSeconds: 2,
      takeTurns: false,
      dynamo: dynalite?.dynamo,
      ...options,
      ...changes,
      home,
      log,
    });
    await started.recovered;
    return started;
  };
  let local = await start({});
  const client = createClient({ home, env: {} });
  const { call } = client;
  const gates: ReturnType<typeof createGate>[] = [];

  const run = async (id: string) => (await call("getRun", { params: { id } })) as RunView;
  const untilStatus = (id: string, ...statuses: string[]) => {
    let last: RunView | undefined;
    const reached = async () => {
      last = await run(id);
      return statuses.includes(last.status) && last;
    };
    return until(reached, () => `run ${id} to be ${statuses.join(" or ")}, but it is ${JSON.stringify(last)}`);
  };

  return {
    home,
    /** A folder for the test's own files. */
    scratch,
    client,
    /** Calls a route by name, over HTTP: `call("getRun", { params: { id } })`. A refusal rejects with a SlotwiseError. */
    call,
    /** Everything logged so far. */
    lines,
    /** Resolves with the first truthy answer of `check`, which is asked again whenever something is logged. */
    until,
    /** The running scheduler: its services, handlers, runner and executions, `reconcile()` and `idle()`. */
    get local() {
      return local;
    },
    get services() {
      return local.services;
    },
    get handlers() {
      return local.handlers;
    },
    submit: async (body: SpecInput) => (await call("submitRun", { body })).id,
    run,
    untilStatus,
    ended: (id: string) => untilStatus(id, ...END_STATUSES),
    /** A job that runs until the test opens it: `submit({ command: gate.command })`, then `gate.open(exitCode)`. */
    gate() {
      gates.push(createGate(mkdtempSync(join(scratch, "gate-"))));
      return gates.at(-1) as (typeof gates)[number];
    },
    /** Kills the stand-in hosts that match, as a reclaimed instance would, and says how many. */
    loseHost(matches: (host: { runId?: string; env: Record<string, string | undefined>; node: number }) => boolean) {
      const lost = local.runner.hosts().filter(({ job, node }) => {
        const env = Object.fromEntries(job.container?.environment?.map(({ name, value }) => [name, value]) ?? []);
        return matches({ runId: job.parameters?.[RUN_PARAMETER], env, node });
      });
      for (const { leader } of lost) process.kill(-leader.pid, "SIGKILL");
      return lost.length;
    },
    /** Stops the scheduler, which drops its executions and leaves its jobs, and starts another on the same home. */
    async restart(changes: Partial<LocalOptions> = {}, meanwhile?: () => unknown) {
      await local.close();
      await meanwhile?.();
      local = await start(changes);
    },
    async close() {
      await local.close();
      await killJobs(local.runner);
      await dynalite?.close();
      for (const gate of gates) gate.close();
      rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
