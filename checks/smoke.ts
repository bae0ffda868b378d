import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { type Client, createClient, type RunView, SlotwiseError, type SpecInput } from "../client/index.ts";
import { messageOf } from "../shared/contract/errors.ts";
import { HOUR, MINUTE, SECOND } from "../shared/contract/units.ts";

const USAGE = `Usage: npm run test:aws -- --url API_URL [--gpu] [--dry-run]

Runs a few short jobs on a deployment, in a group of their own, and removes them. It prints their cost first.
  --url       The stack's ApiUrl. Default: SLOTWISE_URL.
  --gpu       Also run nvidia-smi on the cheapest GPU class.
  --dry-run   Only print the cost.`;

/** The first job waits for a host to boot. */
const PATIENCE = 20 * MINUTE;

/** Names the group, the task and the schedule. */
const name = `smoke-${randomBytes(4).toString("hex")}`;
const base = { group: name, timeout: "5m", maxWait: "20m" };
const interrupted = new AbortController();

/** The second node tells the first its rank, at the address that `torchrun` would use. */
const MEET = `import os, socket, time
address = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"]))
if os.environ["RANK"] == "0":
    peer = socket.create_server(address).accept()[0]
    print("met node", peer.recv(1).decode(), "of", os.environ["WORLD_SIZE"])
else:
    while (peer := socket.socket()).connect_ex(address):
        time.sleep(0.2)
    peer.sendall(os.environ["RANK"].encode())
`;
const TWO_NODES = { command: ["python3", "-c", MEET], nodes: 2, timeout: "15m" };
const ONE_GPU = { command: ["nvidia-smi", "-L"], gpus: 1 };

/** The first attempt saves and fails, the retry reads, and a rerun clears up. */
const CHECKPOINT = `cd "$SLOTWISE_OUTPUT_DIR" && case $SLOTWISE_ATTEMPT in
  1) echo saved >draft && mv draft checkpoint; exit 3 ;;
  2) cat checkpoint ;;
  *) rm checkpoint ;;
esac`;

/** A check may answer with the reason why this deployment is not meant to pass it. */
type Check = () => Promise<unknown>;

/** Where a spec would run, or why it would not. */
function previewOf({ runs }: Client, spec: SpecInput) {
  return runs.preview(spec).catch((error: unknown) => {
    if (error instanceof SlotwiseError && error.status === 400) return { refusal: error.message, placements: [] };
    throw error;
  });
}

/** Batch keeps a host for some minutes after its last job, so each kind is counted for a generous while. */
async function costOf(client: Client, gpu: boolean): Promise<string> {
  if ((await client.info()).hostProcesses) return "It costs nothing: the jobs run on the scheduler's machine.";
  const kinds: [SpecInput, number][] = [
    [{ command: ["true"] }, HOUR],
    [TWO_NODES, 20 * MINUTE],
    ...(gpu ? [[ONE_GPU, 20 * MINUTE] satisfies [SpecInput, number]] : []),
  ];
  const lines: string[] = [];
  let dollars = 0;
  for (const [spec, time] of kinds) {
    for (const { className, instanceType, hosts, hourlyPrice } of (await previewOf(client, spec)).placements ?? []) {
      lines.push(
        `  ${hosts} x ${instanceType ?? className} at $${hourlyPrice.toFixed(2)} an hour, for ${time / MINUTE} minutes`,
      );
      dollars += (hosts * hourlyPrice * time) / HOUR;
    }
  }
  return [
    `It will cost about $${dollars.toFixed(2)} for hosts, and a few cents for their disks and the requests:`,
    ...lines,
  ].join("\n");
}

async function until<T>(what: string, check: () => Promise<T | undefined | false>): Promise<T> {
  for (const deadline = Date.now() + PATIENCE; Date.now() < deadline; ) {
    const answer = await check();
    if (answer) return answer;
    await sleep(SECOND, undefined, { signal: interrupted.signal });
  }
  throw new Error(`gave up waiting for ${what}`);
}

function checksOf(client: Client, gpu: boolean): Record<string, Check> {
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
    async "a retry finds its output folder as it was left, and get brings it here"() {
      if (!(await client.info()).outputFolders) return "the deployment has no output file system";
      const id = await submit({ shell: CHECKPOINT, retries: 1, retryDelay: 1 });
      await ended(id, "succeeded");
      assert.equal(await logOf(id), "saved\n");
      const folder = mkdtempSync(join(tmpdir(), `${name}-`));
      try {
        await client.outputs.get(id, folder);
        assert.equal(readFileSync(join(folder, "checkpoint"), "utf8"), "saved\n");
      } finally {
        rmSync(folder, { recursive: true });
      }
      await runs.rerun(id, { force: true });
      await ended(id, "succeeded");
      return undefined;
    },
    async "the two nodes of a job reach each other"() {
      const preview = await previewOf(client, TWO_NODES);
      if ("refusal" in preview) return preview.refusal;
      const id = await submit(TWO_NODES);
      await ended(id, "succeeded");
      assert.equal(await logOf(id), "met node 1 of 2\n");
      return undefined;
    },
    async "a timer fires, its firing makes one run, and the firing's id works in a path"() {
      await client.tasks.add(name, { ...base, command: ["true"] });
      const lead = (await client.info()).hostProcesses ? 10 * SECOND : 90 * SECOND;
      const at = new Date(Date.now() + lead).toISOString().replace(/\.\d+/, "");
      await schedules.set(name, { at, task: name });
      const { id, runId } = await until("the firing", async () => {
        for await (const firing of schedules.firings(name)) return firing.status !== "pending" && firing;
        return undefined;
      });
      assert.ok(runId, `firing ${id} made no run: ${(await schedules.firing(id)).reason}`);
      // Both are percent-encoded, which a signature has to get right.
      assert.match(id, /@.*:/);
      assert.equal((await schedules.firing(id)).runId, runId);
      await ended(runId, "succeeded");
    },
    async "an empty variable arrives, and is empty"() {
      const id = await submit({ shell: "env | grep ^EMPTY= || echo dropped", env: { EMPTY: "" } });
      await ended(id, "succeeded");
      assert.equal(await logOf(id), "EMPTY=\n");
    },
    ...(gpu && {
      async "a GPU job sees one GPU"() {
        const id = await submit(ONE_GPU);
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

function readArguments(): { url: string; gpu: boolean; dryRun: boolean } {
  try {
    const { values } = parseArgs({
      options: { url: { type: "string" }, gpu: { type: "boolean" }, "dry-run": { type: "boolean" } },
    });
    const url = (values.url ?? process.env.SLOTWISE_URL)?.trim();
    if (!url) throw new Error("name a deployment with --url or SLOTWISE_URL");
    return { url, gpu: values.gpu ?? false, dryRun: values["dry-run"] ?? false };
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
  const { url, gpu, dryRun } = readArguments();
  const client = createClient({ url });
  console.log(await costOf(client, gpu));
  if (dryRun) return;
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupted.abort(new Error("interrupted")));
  await client.groups.set(name, { parallel: 1 });
  console.log(`Testing ${url} in group ${name}. On AWS, a host takes a few minutes to start.`);
  for (const [promise, check] of Object.entries(checksOf(client, gpu))) {
    await check().then(
      (skipped) => console.log(skipped ? `skipped ${promise}: ${skipped}` : `ok      ${promise}`),
      (error) => fail(promise, error),
    );
    // What failed may still hold the group's one slot.
    if (process.exitCode) break;
  }
  await cleanUp(client).catch((error) => fail(`cleaning up; see \`slotwise status --group ${name}\``, error));
}

await main().catch((error) => fail("reaching the deployment", error));
