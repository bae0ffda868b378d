import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { BUILT_CLI, type CliOptions } from "../support/cli.ts";
import { type Harness, startHarness } from "../support/local.ts";
import { shellOf } from "./shell.ts";
import { standInSsh } from "./stand-in-ssh.ts";

let lab: Harness;
beforeAll(async () => {
  lab = await startHarness();
});
afterAll(() => lab.close());

const soon = (check: () => unknown) => vi.waitFor(check, { timeout: 20_000 });
const refusal = (text: string) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) });

/** A machine with no scheduler, and with the lab's token in `lab.token`. */
function laptop() {
  const cwd = mkdtempSync(join(lab.scratch, "laptop-"));
  const [home, ssh] = [join(cwd, "home"), standInSsh(`${cwd}-ssh`)];
  writeFileSync(join(cwd, "lab.token"), `${lab.local.token}\n`, { mode: 0o600 });
  const shell = shellOf(lab);
  const place = (env: CliOptions["env"]) => ({ home, cwd, env: { PATH: ssh.PATH, ...env } });
  const text = (line: string | string[], env = {}) => shell.text(line, place(env));
  return {
    cwd,
    home,
    ssh,
    text,
    attempt: (line: string | string[], env = {}) => shell.attempt(line, place(env)),
    json: (line: string, env = {}) => shell.json(line, place(env)),
    addLab: (host: string) => text(`context add lab --url ${lab.local.url} --token-file lab.token --ssh ${host}`),
    start(line: string) {
      const env = { PATH: ssh.PATH, SLOTWISE_HOME: home };
      const child = spawn(process.execPath, [BUILT_CLI, ...line.split(" ")], { env });
      onTestFinished(() => void child.kill("SIGKILL"));
      return child;
    },
  };
}

/** Answers `why` with its name and the credentials that it was sent. */
async function echo(name: string): Promise<string> {
  const server = createServer(({ headers }, response) =>
    response.end(JSON.stringify({ why: `${name} ${headers.authorization}` })),
  );
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.address() as any).port}`;
}

describe("contexts", () => {
  it("are added, chosen, listed, completed and removed, in a private file", async () => {
    const { text, json, attempt, home, cwd } = laptop();
    await text(`context add lab --url ${lab.local.url}/ --token-file lab.token`);
    expect((await attempt("status")).status).toBe(3);
    expect(await text("--context lab group list")).toContain("default");
    await text("context use lab");
    expect(await text("group list")).toContain("default");
    expect(await json("context list")).toEqual({
      current: "lab",
      contexts: [{ name: "lab", current: true, url: lab.local.url, ssh: null, tokenFile: join(cwd, "lab.token") }],
    });
    expect(await text("context list")).toMatch(/^local +this machine.*\nlab +\* +http/m);
    expect(await text("completion bash -- status --context la")).toMatch(/^lab\t/);
    expect(await attempt("status --context lap")).toMatchObject(refusal('Did you mean "lab"?'));

    const file = join(home, "contexts.json");
    expect([statSync(file).mode & 0o77, statSync(home).mode & 0o77]).toEqual([0, 0]);
    expect(readFileSync(file, "utf8")).not.toContain(lab.local.token);
    expect(await text("context remove lab")).toContain("The current context is local.");
    expect((await attempt("status")).status).toBe(3);
  });

  it("rank below flags and SLOTWISE_URL, and each token goes only to its own address", async () => {
    const { text, attempt, home, cwd } = laptop();
    const [own, a, b, other] = await Promise.all(["own", "a", "b", "other"].map(echo));
    for (const [name, url] of Object.entries({ a, b })) {
      writeFileSync(join(cwd, name), `token-${name}`);
      await text(`context add ${name} --url ${url} --token-file ${name}`);
    }
    writeFileSync(join(home, "server.json"), JSON.stringify({ url: own, token: "token-own" }));
    await text("context use a");
    const variables = { SLOTWISE_URL: other, SLOTWISE_TOKEN: "\ufefftoken-other\r", SLOTWISE_CONTEXT: "b" };
    expect(await text("why 1")).toBe("a Bearer token-a");
    expect(await text("why 1", { SLOTWISE_TOKEN: "stray" })).toBe("a Bearer token-a");
    expect(await text("why 1", { SLOTWISE_CONTEXT: "b" })).toBe("b Bearer token-b");
    expect(await text("why 1", variables)).toBe("other Bearer token-other");
    expect(await text("why 1 --context a", variables)).toBe("a Bearer token-a");
    expect(await text("why 1 --context local", variables)).toBe("own Bearer token-own");
    expect(await text(`why 1 --url ${own}`, variables)).toBe("own Bearer token-own");
    expect(await attempt(`why 1 --url ${a}`, variables)).toMatchObject(refusal("SLOTWISE_TOKEN goes to no other"));
    expect(await attempt(`why 1 --url ${a} --context a`)).toMatchObject(refusal("not both"));
    expect(await attempt(["why", "1", "--context", ""])).toMatchObject(refusal("--context is empty"));

    // The same port on another machine is another scheduler.
    await text(`context add far --url ${own} --ssh gpubox`);
    expect(await attempt("why 1 --context far", variables)).toMatchObject(refusal("has no token"));
  });

  it("read token files however they were saved, and keep them private", async () => {
    const { text, attempt, cwd } = laptop();
    const [file, add] = [join(cwd, "t"), `context add a --url ${await echo("a")} --token-file t`];
    writeFileSync(file, "s3cret");
    chmodSync(file, 0o644);
    await text(add);
    expect(statSync(file).mode & 0o777).toBe(0o600);
    for (const saved of ["\ufeff  s3cret \r\n\r\n", Buffer.from("\ufeffs3cret\r\n", "utf16le")]) {
      writeFileSync(file, saved);
      expect(await text("why 1 --context a")).toBe("a Bearer s3cret");
    }
    chmodSync(file, 0o640);
    expect(await attempt("why 1 --context a")).toMatchObject(refusal(`chmod 600 ${file}`));
    writeFileSync(file, "s3cret\nanother");
    const result = await attempt(add);
    expect(result).toMatchObject(refusal("nothing but the token"));
    expect(result.stderr).not.toContain("s3cret");
  });

  it.each([
    ["lab --url http://127.0.0.1:1 --ssh=-oProxyCommand=true", "expected HOST"],
    ["lab --url http://127.0.0.1:1 --ssh ada@-v", "expected HOST"],
    ["lab --url http://127.0.0.1:1 --ssh gpu;box", "expected HOST"],
    ["lab --url http://127.0.0.1:1 --ssh gpubox:2222", "ssh://USER@HOST:PORT"],
    ["lab --url http://ada:s3cret@gpubox.invalid", "context add --ssh"],
    ["lab --url http://127.0.0.1:1/#token=s3cret", "the address alone"],
    ["lab --url http://127.0.0.1:1 --token-file none", "no such file"],
    ["local --url http://127.0.0.1:1", "Choose another"],
  ])("refuse `add %s`", async (rest, said) => {
    const { attempt, json } = laptop();
    const result = await attempt(`context add ${rest}`);
    expect(result).toMatchObject(refusal(said));
    expect(result.stderr).not.toContain("s3cret");
    expect((await json("context list")).contexts).toEqual([]);
  });

  it("are not taken from a file that is damaged or that others can change", async () => {
    const { attempt, addLab, home, ssh } = laptop();
    await addLab("gpubox");
    const file = join(home, "contexts.json");
    writeFileSync(file, readFileSync(file, "utf8").replace("gpubox", "-v"));
    expect(await attempt("--context lab status")).toMatchObject(refusal("contexts.0.ssh: expected HOST"));
    chmodSync(file, 0o666);
    expect(await attempt("status")).toMatchObject(refusal("others can write"));
    expect([(await attempt("status --context local")).status, ssh.calls()]).toEqual([3, []]);
  });

  it("never turn a command for this machine's files on the wrong scheduler", async () => {
    const { attempt, text, addLab } = laptop();
    await addLab("gpubox");
    for (const verb of ["serve", "stop", "backup b", "restore b"]) {
      expect(await attempt(`--context lab ${verb}`)).toMatchObject(refusal("only on this machine's home folder"));
    }
    await text("context use lab");
    expect(await attempt("restore b")).toMatchObject(refusal("give --context local"));
    expect((await attempt("stop")).stderr).toMatch(/^This is for the local scheduler.*\nerror: no scheduler/);
  });
});

describe("through ssh", () => {
  it("uploads, follows and gets with one ssh a command, which gets no token and is ended", async () => {
    const { text, attempt, addLab, cwd, ssh } = laptop();
    await addLab("ada@gpubox");
    await text("context use lab");
    const data = randomBytes(3_000_000);
    writeFileSync(join(cwd, "data"), data);
    const line = ["run", "--wait", "--upload", ".", "--shell", 'ls; cp data "$SLOTWISE_OUTPUT_DIR"'];
    const { stdout, stderr } = await attempt(line, { SLOTWISE_TOKEN: "stray" });
    expect(stdout).toBe("data\n");
    await text(`get ${/Queued (\d+)/.exec(stderr)?.[1]} out`);
    expect(readFileSync(join(cwd, "out/data")).equals(data)).toBe(true);

    const ending = ["-W", new URL(lab.local.url).host, "--", "ada@gpubox"];
    expect(ssh.calls().map(({ args }) => args.slice(-4))).toEqual([ending, ending]);
    expect(JSON.stringify(ssh.calls())).not.toMatch(new RegExp(`stray|${lab.local.token}`));
    await soon(() => expect(ssh.alive()).toEqual([]));
  });

  it("gives a job neither the caller's folder nor its variables, though the machines have one name", async () => {
    const { attempt, addLab } = laptop();
    await addLab("gpubox");
    const { stdout, stderr } = await attempt("--context lab run --dry-run --json -- true");
    expect(JSON.parse(stdout).spec.caller).toBeUndefined();
    expect(stderr).toContain("jobs run on gpubox, so this one will not start in your folder");
    expect((await attempt("--context lab run --dry-run --cwd src -- true")).stderr).toContain("an absolute --cwd");
  });

  it("goes on following a log when the connection drops", async () => {
    const { attempt, addLab, ssh } = laptop();
    await addLab("gpubox");
    const gate = lab.gate();
    const id = await lab.submit({ command: ["sh", "-c", '"$@" >/dev/null; echo after', "sh", ...gate.command] });
    await lab.untilStatus(id, "running");
    const handled = vi.spyOn(lab.handlers, "api");
    const following = attempt(`--context lab logs -f ${id}`);
    await soon(() => expect(handled.mock.calls.length).toBeGreaterThan(2));
    process.kill(ssh.calls()[0].pid);
    await soon(() => expect(ssh.calls()).toHaveLength(2));
    gate.open(0);
    expect(await following).toMatchObject({ status: 0, stdout: "after\n" });
  });

  it("says why it failed, having tried once", async () => {
    const { attempt, text, addLab, ssh } = laptop();
    await addLab("denied");
    const { status, stderr } = await attempt("--context lab status");
    expect([status, ssh.calls().length]).toEqual([3, 1]);
    expect(stderr).toContain("ssh to denied ended with status 255: ada@denied: Permission denied (publickey).");
    expect(stderr).not.toContain("\x1b");
    expect((await attempt("--context lab why 1", { PATH: "/nonexistent" })).stderr).toContain("no `ssh` on the PATH");

    // Nothing listens at a connection's own port, and no other test's server can take it.
    const holder = connect(Number(new URL(lab.local.url).port), "127.0.0.1");
    onTestFinished(() => void holder.destroy());
    await once(holder, "connect");
    const port = holder.localPort;
    await text(`context add lab --url http://127.0.0.1:${port} --ssh gpubox --token-file lab.token`);
    expect((await attempt("--context lab doctor")).stdout).toMatch(/nothing listens.*\n.*slotwise serve --port \d+/);
  });

  it("serves the dashboard, and leaves no ssh behind even when it is killed", async () => {
    const { start, addLab, ssh } = laptop();
    await addLab("gpubox");
    const ui = start("--context lab ui --no-open --json");
    const { url, link } = JSON.parse((await once(ui.stdout, "data")).toString());
    const headers = { authorization: `Bearer ${link.split("#token=")[1]}` };
    expect(await (await fetch(`${url}/v1/groups/default`, { headers })).json()).toMatchObject({ name: "default" });
    expect(ssh.alive()).toHaveLength(1);
    ui.kill("SIGKILL");
    await soon(() => expect(ssh.alive()).toEqual([]));
  });

  it("ends an ssh that is still signing in when the command is ended", async () => {
    const { start, addLab, ssh } = laptop();
    await addLab("stuck");
    const command = start("--context lab status");
    await soon(() => expect(ssh.alive()).toHaveLength(1));
    command.kill("SIGTERM");
    expect(await once(command, "exit")).toEqual([null, "SIGTERM"]);
    await soon(() => expect(ssh.alive()).toEqual([]));
  });
});
