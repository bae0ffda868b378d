import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { loadResolvers } from "../../local/schedules/resolvers.ts";
import { BUILT_CLI, cli, cliJson } from "../support/cli.ts";
import { recordingLog, temporaryFolder } from "../support/jobs.ts";
import { RARELY, useSchedules } from "../support/schedules.ts";

async function resolverOf(command: string, timeoutSeconds = 20) {
  const { log, lines } = recordingLog();
  const resolvers = await loadResolvers(undefined, { commands: { pick: command }, timeoutSeconds, log });
  onTestFinished(resolvers.close);
  const call = async (firing = {}) => {
    const { Payload, FunctionError } = await resolvers.invoke("pick", JSON.stringify({ id: "s@1", ...firing }));
    const text = new TextDecoder().decode(Payload);
    return FunctionError ? { error: JSON.parse(text).errorMessage } : text;
  };
  return { call, close: resolvers.close, logged: () => lines.map(({ message }) => message) };
}

/** A line of `sh` that leaves a child behind, which holds a FIFO open for as long as it lives. */
async function straggler() {
  const fifo = join(temporaryFolder(), "fifo");
  await once(spawn("mkfifo", [fifo]), "exit");
  const reader = createReadStream(fifo).resume();
  return { start: `exec 4>${fifo}; sleep 600 &`, started: once(reader, "open"), gone: once(reader, "end") };
}

it("gives a command the event as data, runs what it answers, and fails only the firing that it fails", async () => {
  const folder = temporaryFolder();
  const { h, tasks, schedules, call, untilFirings } = await useSchedules({
    resolverCommands: {
      works: `cd ${folder}; cat /dev/stdin >firing; echo picking >&2; echo '{"task": "job", "params": {"n": 1}}'`,
      fails: "echo Traceback >&2; echo 'KeyError: data' >&2; exit 3",
      silent: "true",
      odd: "echo '{\"tusk\": 1}'",
    },
  });
  await tasks.add("job", { command: ["true"] });
  const fire = (name) => schedules.set(name, { ...RARELY, resolver: name }).then(() => schedules.fire(name));
  expect((await fire("fails")).reason).toBe("the resolver fails failed: it exited with status 3: KeyError: data");
  expect((await fire("odd")).reason).toContain("not a task id, { task, params, env } or null");
  expect((await fire("silent")).status).toBe("skipped");

  await schedules.set("s", { on: "data.added", resolver: "works" });
  const detail = { path: "é'; echo $(echo a) `echo b`\n" };
  await call("postEvent", { body: { type: "data.added", id: "1", detail } });
  const [{ runId }] = await untilFirings(1, "started");
  expect(JSON.parse(readFileSync(join(folder, "firing"), "utf8"))).toMatchObject({ schedule: "s", event: { detail } });
  expect((await h.run(runId)).spec.params).toEqual({ n: "1" });
  expect(h.lines.map(({ message }) => message)).toContain("the resolver works says: picking");
});

it.each([
  [String.raw`printf '\357\273\277{\r\n"task": "a"}\r\n'`, '{\r\n"task": "a"}'],
  [String.raw`printf 't-5\r\n'`, '"t-5"'],
  ['printf \'"%s"\' "$SLOTWISE_FIRING_ID"', '"s@1"'],
  ["echo loading; echo null", { error: expect.stringMatching(/"loading\\nnull", which is not JSON.*logs on stderr/) }],
  ["echo \"{'task':'a'}\"", { error: expect.stringContaining("not JSON") }],
  [String.raw`printf '\377\376n\0'`, { error: expect.stringContaining("not UTF-8") }],
  ["yes", { error: "it printed more than 64 KB on stdout" }],
  ["no-such-program", { error: expect.stringMatching(/status 127: .*no-such-program.*not found/) }],
])("reads the answer of %s, which leaves a large event unread", async (command, answer) => {
  expect(await (await resolverOf(command)).call({ event: "x".repeat(128 * 1024) })).toEqual(answer);
});

it("logs only the start of a flood on stderr, and still finds the reason at its end", async () => {
  const { call, logged } = await resolverOf("{ head -c 3000000 /dev/zero | tr '\\0' x; echo; echo why; } >&2; exit 1");
  expect(await call()).toEqual({ error: "it exited with status 1: why" });
  expect(logged()).toEqual([`the resolver pick says: ${"x".repeat(2_000)}`, expect.stringContaining("64 KB")]);
});

it("ends what a command has started when it exits, times out or is stopped", async () => {
  const [exits, hangs, stopped] = await Promise.all([straggler(), straggler(), straggler()]);
  expect(await (await resolverOf(`${exits.start} echo null`)).call()).toBe("null");
  expect(await (await resolverOf(`${hangs.start} wait`, 3)).call()).toEqual({
    error: expect.stringContaining("timed out"),
  });
  const resolver = await resolverOf(`${stopped.start} wait`);
  const answer = resolver.call();
  await stopped.started.then(resolver.close);
  expect(await answer).toEqual({ error: "the scheduler was stopped" });
  await Promise.all([exits.gone, hangs.gone, stopped.gone]);
});

it("lets a command of `serve` call the scheduler, and ends it when the scheduler is killed", async () => {
  const [home, hangs] = [temporaryFolder(), await straggler()];
  const adds = `adds='${process.execPath}' '${BUILT_CLI}' task add made -- true >&2 && echo made`;
  const flags = ["--gpus", "none", "--resolver-command", adds, "--resolver-command", `hangs=${hangs.start} wait`];
  const env = { PATH: process.env.PATH, HOME: home, SLOTWISE_HOME: home };
  const serve = spawn(process.execPath, [BUILT_CLI, "serve", ...flags], { cwd: home, env });
  onTestFinished(() => void serve.kill("SIGKILL"));
  await once(serve.stdout, "data");
  await cli(["group", "pause", "default"], { home });
  await cliJson(["schedule", "add", "a", "--every", "1d", "--resolver", "adds"], { home });
  expect(await cliJson(["schedule", "fire", "a"], { home })).toMatchObject({ status: "started", taskId: "t-1" });

  await cliJson(["schedule", "add", "b", "--every", "1s", "--resolver", "hangs"], { home });
  await hangs.started;
  serve.kill("SIGKILL");
  await hangs.gone;
});

it("refuses a command without a name or text, and a name that is given twice", async () => {
  const home = temporaryFolder();
  const refusal = async (...values) =>
    (await cli(["serve", ...values.flatMap((value) => ["--resolver-command", value])], { home })).stderr;
  expect(await refusal("python3 pick.py")).toContain("expected NAME=COMMAND");
  expect(await refusal("pick= ")).toContain("expected NAME=COMMAND");
  expect(await refusal("pick.py --n=1")).toContain("expected a name");
  expect(await refusal("pick=a", "pick = b")).toContain("the name pick is given twice");

  const file = join(home, "resolvers.mjs");
  writeFileSync(file, "export const pick = () => null;");
  const options = { commands: { pick: "true" }, timeoutSeconds: 1, log: recordingLog().log };
  await expect(loadResolvers(file, options)).rejects.toThrow("exports a resolver of that name too");
});
