import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { jobHostOf } from "../../cli/connect.ts";
import { invocation, invoke } from "../../cli/invocation.ts";
import { runCli } from "../../cli/program.ts";
import { withCaller } from "../../cli/spec/caller.ts";
import { BUILT_CLI, type CliResult } from "../support/cli.ts";
import { type Harness, startHarness } from "../support/local.ts";
import { shellOf } from "./shell.ts";

let harness: Harness;
let shell: ReturnType<typeof shellOf>;

beforeAll(async () => {
  harness = await startHarness();
  shell = shellOf(harness);
});
afterAll(() => harness.close());

const warnings = async (...args: string[]) => (await shell.attempt(["run", "--dry-run", ...args])).stderr;

describe("PYTHONUNBUFFERED", () => {
  const echo = ["--shell", "printenv PYTHONUNBUFFERED || echo unset"];

  it("is set under every other layer, and listed so", async () => {
    const { id } = await shell.json(["run", "--wait", ...echo]);
    expect(await shell.text(`logs ${id}`)).toBe("1");
    expect(await shell.text(`env list --run ${id}`)).toMatch(/^PYTHONUNBUFFERED +default +1$/m);
    await shell.text("group set buffered --env PYTHONUNBUFFERED=0");
    expect(await shell.text(["run", "--wait", "--group", "buffered", ...echo])).toBe("0");
    expect(await shell.text("env list --group buffered")).toMatch(/^PYTHONUNBUFFERED +group +default +0$/m);
  });

  it("can be hidden", async () => {
    const id = await shell.text(["run", "--hold", ...echo]);
    await shell.text(`env unset --run ${id} PYTHONUNBUFFERED`);
    await shell.text(`release ${id}`);
    expect(await shell.text(`logs ${id} --follow`)).toBe("unset");
    expect(await shell.text(`env list --run ${id}`)).toMatch(/^PYTHONUNBUFFERED +run +default +\(hidden\)$/m);
  });
});

describe("PATH", () => {
  it.each(["-- /bin/echo ok", "--upload empty -- /bin/echo ok", "--shell echo\tok"])(
    "need not have sh: %s",
    async (rest) => {
      mkdirSync(join(harness.scratch, "empty"), { recursive: true });
      writeFileSync(join(harness.scratch, "empty", "file"), "");
      expect(await shell.text(`run --wait --env PATH=/opt/v/bin ${rest}`)).toBe("ok");
    },
  );

  it("is named when the program is not on it", async () => {
    const { stderr } = await shell.attempt("run --wait --env PATH=/opt/v/bin -- ls");
    expect(stderr).toContain(`was not found on the run's PATH, "/opt/v/bin"`);
  });

  it("may be longer than Batch allows, and is named when it is too long even here", async () => {
    const PATH = `${process.env.PATH}${":/opt/module/bin".repeat(2_500)}`;
    expect(await shell.text("run --wait -- printenv PATH", { env: { PATH } })).toBe(PATH);
    const refused = await shell.attempt("run -- true", { env: { PATH: PATH + PATH } });
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining("The longest part is PATH") });
    const own = await shell.attempt("run --env PATH -- true", { env: { PATH } });
    expect(own.stderr).toContain("The longest part is PATH (from the layer `run`)");
  });
});

describe("a scheduler at SLOTWISE_URL", () => {
  it("gives a job its own HOME and PATH, unless it is the caller's", async () => {
    const { url, token } = harness.local;
    const laptop = {
      home: join(harness.scratch, "laptop"),
      env: { SLOTWISE_URL: url, SLOTWISE_TOKEN: token, PATH: "/laptop/bin" },
    };
    vi.stubEnv("HOME", "/home/server");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await shell.text("run --wait -- printenv HOME PATH", laptop)).toBe(`/home/server\n${process.env.PATH}`);
    const task = await shell.json("task add remote -- true", laptop);
    expect((await harness.client.tasks.get(task.id)).spec.caller).toEqual({ cwd: harness.scratch });
    expect(await shell.text("run --wait -- printenv HOME", { env: { SLOTWISE_URL: url } })).toBe(harness.home);
  });

  it("is not sent the folder of another machine, and the user is told", async () => {
    const tunnel: any = {
      transport: { local: false },
      info: async () => ({ hostProcesses: true, hostname: `not-${hostname()}` }),
    };
    let said = "";
    const output = { write: (text: string) => (said += text) };
    await invoke({ ...invocation(), stdout: output, stderr: output }, async () => {
      const host = await jobHostOf(tunnel);
      expect(withCaller({ cwd: "/srv" }, host)).toEqual({ cwd: "/srv" });
      expect(said).toBe("");
      expect(withCaller({ shell: "true" }, host)).toEqual({ shell: "true" });
      expect(said).toContain("will not start in your folder");
    });
  });
});

describe("the current folder", () => {
  /** Runs lines of sh, in which `slotwise` is the built CLI, because Node can neither name nor start in such folders. */
  function script(lines: string): Promise<CliResult & { cwd: string }> {
    const cwd = mkdtempSync(join(harness.scratch, "sh-"));
    const env = { PATH: process.env.PATH, SLOTWISE_HOME: harness.home, NODE: process.execPath, CLI: BUILT_CLI };
    return new Promise((resolve) => {
      const child = execFile(
        "/bin/sh",
        ["-c", `slotwise() { "$NODE" "$CLI" "$@"; }; ${lines}`],
        { cwd, env },
        (_, stdout, stderr) => resolve({ status: child.exitCode, stdout, stderr, cwd }),
      );
    });
  }

  it("may be deleted, unless the command needs it", async () => {
    const result = await script("mkdir a; cd a; rmdir ../a; slotwise run --wait --cwd / -- pwd; slotwise run -- true");
    expect(result).toMatchObject({ status: 2, stdout: "/\n" });
    expect(result.stderr).toMatch(/\nerror: the current folder has been deleted\. [^\n]*\n$/);
  });

  it.each(["--env-file vars", "--file spec.yaml", "--log-dir logs", "--upload .", "--secret K=file:key", "--cwd src"])(
    "is not guessed for %s",
    async (flag) => {
      let said = "";
      const output = { write: (text: string) => (said += text) };
      const around = { ...invocation(), env: { SLOTWISE_HOME: harness.home }, cwd: ".", cwdFault: "it is gone" };
      const args = `run --cwd / ${flag} -- true`.split(" ");
      expect([await runCli(args, { ...around, stdout: output, stderr: output }), said]).toEqual([
        2,
        "error: it is gone\n",
      ]);
    },
  );

  it.runIf(process.platform === "linux")("is refused if its name is not UTF-8, as is such an argument", async () => {
    const { cwd, stdout, stderr } = await script(
      `name=$(printf 'caf\\351'); mkdir "$name"; slotwise run --log-dir "$name/logs" -- true; cd "$name"; slotwise run --log-dir logs -- true`,
    );
    expect(stderr).toMatch(
      /^error: the argument .* not valid UTF-8.*\nerror: the current folder's path.* not valid UTF-8/,
    );
    expect([stdout, readdirSync(cwd).length]).toEqual(["", 1]);
  });
});

describe("another tool's syntax", () => {
  it("keeps its meaning, and gets a warning with the right form", async () => {
    const { runs, warnings } = await shell.json(
      "run --dry-run --sweep x=[1,2],[3,4] --sweep fold=0..4 -- echo {{fold}}",
    );
    expect(runs).toBe(4);
    expect(warnings).toEqual([
      expect.stringContaining(`--set 'sweep.x=["[1,2]","[3,4]"]'`),
      expect.stringContaining("--sweep fold=0,1,2,3,4"),
      "{{fold}} is not filled; write {{param.fold}}",
    ]);
    const mended = await shell.json(["run", "--dry-run", "--set", 'sweep.x=["[1,2]","[3,4]"]', "true"]);
    expect(mended).toMatchObject({ runs: 2, warnings: [] });
  });

  it("gets the warning when it is saved too", async () => {
    expect((await shell.attempt("task add folds --sweep fold=0..2 -- true")).stderr).toContain("--sweep fold=0,1,2");
  });

  it.each([
    "bash job.sbatch",
    "./job.sbatch",
    "env A=1 /bin/bash -e job.sbatch x",
    "--shell bash\tjob.sbatch",
    "--cwd sub -- sh ../job.sbatch",
  ])("in the #SBATCH lines of `run %s` is not ignored in silence", async (rest) => {
    writeFileSync(join(harness.scratch, "job.sbatch"), "#!/bin/bash\n#SBATCH --gres=gpu:2 -t 90\ntrain\n");
    expect(await warnings(...rest.split(" "))).toMatch(/#SBATCH lines are ignored.*\n.*run --gpus 2 --timeout 90m -- /);
    expect(await warnings("cat", "job.sbatch")).not.toContain("warning");
  });

  it("is told that the shell is sh, before and after it fails", async () => {
    const { stderr } = await shell.attempt(["run", "--wait", "--shell", "source venv/bin/activate || exit 127"]);
    expect(stderr).toMatch(/^warning: .*by sh, not bash.*`source`.*failed: exit code 127: .*by sh, not bash/s);
  });
});

it("names the schedules that use a group or a limit when it is removed", async () => {
  for (const line of [
    "group set night",
    "limit set seats 1",
    "task add plain -- true",
    "task add nightly --tag prod --group night --limit seats -- true",
    "schedule add direct --every 30d --task plain --group night",
    "schedule add latest --every 30d --latest-tag prod",
    "schedule add moved --every 30d --task nightly --group default",
  ]) {
    await shell.text(line);
  }
  const named = async (line: string) => (await shell.attempt(line)).stderr.match(/(?<=warning: schedule ")\w+/g);
  expect(await named("group remove night")).toEqual(["direct", "latest"]);
  expect(await named("limit remove seats")).toEqual(["latest", "moved"]);
});
