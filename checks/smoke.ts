import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type Client, createClient, type RunView, type SpecInput } from "../client/index.ts";
import { messageOf } from "../shared/contract/errors.ts";
import { MINUTE, SECOND } from "../shared/contract/units.ts";

const USAGE = `Usage: npm run test:aws -- --url API_URL [--gpu]

Runs a few short jobs on a deployment, in a group of their own, and removes them. They are billed.
  --url   The stack's ApiUrl. Default: SLOTWISE_URL.
  --gpu   Also run nvidia-smi on the cheapest GPU class.`;

/** The first job waits for a host to boot. */
const PATIENCE = 20 * MINUTE;

/** Names the group, the task and the schedule. */
const name = `smoke-${randomBytes(4).toString("hex")}`;
const base = { group: name, timeout: "5m", maxWait: "20m" };
const interrupted = new AbortController();

async function until<T>(what: string, check: () => Promise<T | undefined | false>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; ) {
    const answer = await check();
    if (answer) return answer;
    await sleep(SECOND, undefined, { signal: interrupted.signal });
  }
  throw new Error(`gave up waiting for ${what}`);
}

function checksOf(client: Client, gpu: boolean): Record<string, () => Promise<void>> {
  const { runs, schedules } = client;
  const { signal } = interrupted;
  const submit = async (spec: SpecInput, key?: string) => (await runs.submit({ ...base, ...spec }, { key })).id;
  const ended = async (id: string, status: string): Promise<RunView> => {
    const run = (await runs.wait(id, { signal })) as RunView;
    assert.equal(run.status, status, `run ${id} ended as ${run.status}, not ${status}: ${run.reason}`);
    return run;
  };
  const logOf = async (id: string): Promise<string> => {
    let log = "";
    for await (const { text } of runs.logs(id, { follow: true, signal })) log += text;
    return log;
  };

  return {
    async "a job gets its exact arguments and variables, once, and its log comes back"() {
      const script = 'printf "[%s]" "$@" "$NOTE" "$SLOTWISE_SLOT"; echo';
      const spec = { command: ["sh", "-c", script, "sh", "", "it's", "Ref::lr"], env: { NOTE: "größer $HOME" } };
      const id = await submit(spec, name);
      assert.equal(await submit(spec, name), id);
      await ended(id, "succeeded");
      assert.equal(await logOf(id), "[][it's][Ref::lr][größer $HOME][0]\n");
    },
    async "a failure is retried, and keeps its exit code"() {
      const run = await ended(await submit({ shell: "exit 3", retries: 1, retryDelay: 1 }), "failed");
      assert.deepEqual(
        run.attempts.map(({ exitCode }) => exitCode),
        [3, 3],
      );
    },
    async "a run waits for the slot of a cancelled one until that has stopped"() {
      const first = await submit({ command: ["sleep", "300"] });
      await until("the job to start", async () => !["queued", "starting"].includes((await runs.get(first)).status));
      const second = await submit({ command: ["true"] });
      assert.equal((await runs.get(second)).status, "queued");
      await runs.cancel(first);
      const [before, after] = [await ended(first, "cancelled"), await ended(second, "succeeded")];
      assert.ok(Date.parse(before.attempts[0]?.endedAt ?? "") <= Date.parse(after.attempts[0]?.grantedAt ?? ""));
    },
    async "a job is stopped at its timeout"() {
      await ended(await submit({ command: ["sleep", "300"], timeout: 2 }), "timed-out");
    },
    async "a timer fires, and its firing makes one run"() {
      await client.tasks.add(name, { ...base, command: ["true"] });
      const lead = (await client.info()).hostProcesses ? 3 * SECOND : 90 * SECOND;
      const at = new Date(Date.now() + lead).toISOString().replace(/\.\d+/, "");
      await schedules.set(name, { at, task: name });
      const { id, runId } = await until("the firing", async () => {
        for await (const firing of schedules.firings(name)) return firing.status !== "pending" && firing;
        return undefined;
      });
      assert.ok(runId, `firing ${id} made no run: ${(await schedules.firing(id)).reason}`);
      assert.equal((await schedules.firing(id)).runId, runId);
      await ended(runId, "succeeded");
    },
    ...(gpu && {
      async "a GPU job sees one GPU"() {
        const id = await submit({ command: ["nvidia-smi", "-L"], gpus: 1 });
        await ended(id, "succeeded");
        assert.equal((await logOf(id)).match(/^GPU \d/gm)?.length, 1);
      },
    }),
  };
}

async function cleanUp({ runs, schedules, tasks, groups }: Client): Promise<void> {
  if ((await schedules.list()).some((schedule) => schedule.name === name)) await schedules.remove(name);
  for (const task of await tasks.list({ name })) await tasks.archive(task.id);
  await runs.cancel({ group: name });
  for (const { id } of await runs.list({ group: name })) await runs.wait(id);
  // A run can be removed only once its slot has been handed back.
  for (let tries = 0; (await runs.list({ group: name })).length > 0 && tries < 90; tries++) {
    await sleep(tries && SECOND);
    await runs.clean({ group: name });
  }
  await groups.remove(name);
}

function readArguments(): { url: string; gpu: boolean } {
  try {
    const { values } = parseArgs({ options: { url: { type: "string" }, gpu: { type: "boolean" } } });
    const url = (values.url ?? process.env.SLOTWISE_URL)?.trim();
    if (!url) throw new Error("name a deployment with --url or SLOTWISE_URL");
    return { url, gpu: values.gpu ?? false };
  } catch (error) {
    console.error(`error: ${messageOf(error)}\n\n${USAGE}`);
    process.exit(2);
  }
}

function fail(what: string, error: unknown): void {
  console.log(`FAILED  ${what}: ${messageOf(error)}`);
  process.exitCode = 1;
}

async function main(): Promise<void> {
  const { url, gpu } = readArguments();
  const client = createClient({ url });
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupted.abort(new Error("interrupted")));
  await client.groups.set(name, { parallel: 1 });
  console.log(`Testing ${url} in group ${name}. On AWS, a host takes a few minutes to start.`);
  for (const [promise, check] of Object.entries(checksOf(client, gpu))) {
    await check().then(
      () => console.log(`ok      ${promise}`),
      (error) => fail(promise, error),
    );
    // What failed may still hold the group's one slot.
    if (process.exitCode) break;
  }
  await cleanUp(client).catch((error) => fail(`cleaning up; see \`slotwise status --group ${name}\``, error));
}

await main().catch((error) => fail("reaching the deployment", error));
