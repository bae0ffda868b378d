import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { cliText } from "../support/cli.ts";
import { temporaryFolder, useLocal } from "../support/local.ts";

function repository() {
  const folder = temporaryFolder();
  const env = { PATH: process.env.PATH, HOME: folder };
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd: folder, env })
      .toString()
      .trim();
  const commit = () => {
    git("add", ".");
    git("commit", "--quiet", "--message", folder);
    return git("rev-parse", "HEAD");
  };
  git("init", "--quiet", "--initial-branch=main");
  writeFileSync(join(folder, "train.py"), "one");
  return { folder, commit };
}

async function submitter() {
  const h = await useLocal();
  const slotwise = (cwd: string, words: string, env = {}) =>
    cliText(words.split(" "), { home: h.home, cwd, env: { SLOTWISE_GIT_TIMEOUT: "1m", ...env } });
  const gitOf = async (...args: Parameters<typeof slotwise>) => (await h.run(await slotwise(...args))).git;
  return { h, slotwise, gitOf };
}

it("keeps the commit and the dirty state with each attempt, and outside keys and tasks", async () => {
  const { h, slotwise, gitOf } = await submitter();
  const { folder, commit } = repository();
  writeFileSync(join(folder, "slotwise.yaml"), "tasks: { t: { command: [echo] } }");
  const first = commit();
  const id = await slotwise(folder, "run --key once -- true");
  await slotwise(folder, "apply slotwise.yaml");
  expect((await h.ended(id)).attempts[0]?.git).toEqual({ commit: first, dirty: false });
  expect(await slotwise(folder, `show ${id}`)).toContain(`${first}, clean at submit`);

  writeFileSync(join(folder, "train.py"), "two");
  expect(await gitOf(folder, "run --count 2 --seed -- true")).toEqual({ commit: first, dirty: true });
  commit();
  expect(await slotwise(folder, "run --key once -- true")).toBe(id);
  expect(await slotwise(folder, "apply slotwise.yaml")).not.toMatch(/created|updated/i);

  await slotwise(folder, `edit ${id} --cwd ${h.scratch}`);
  await h.client.runs.rerun(id, { force: true });
  expect((await h.ended(id)).attempts.map(({ git }) => git?.commit)).toEqual([first, undefined]);
});

it("takes the folder that the job gets its code from", async () => {
  const { h, slotwise, gitOf } = await submitter();
  const [here, there] = [repository(), repository()];
  here.commit();
  const wanted = { commit: there.commit(), dirty: false };
  mkdirSync(join(there.folder, "src"));
  await slotwise(there.folder, "task add t -- true");
  for (const flags of [`--cwd ${there.folder}/src -- true`, `--upload ${there.folder} -- true`, "--task t"])
    expect(await gitOf(here.folder, `run ${flags}`), flags).toEqual(wanted);
  const steps = { a: { command: ["true"] }, b: { command: ["true"], cwd: there.folder } };
  writeFileSync(join(h.scratch, "two.json"), JSON.stringify({ steps }));
  expect(await gitOf(here.folder, `run --file ${h.scratch}/two.json`)).toBeNull();
});

it("submits with no repository, no commit, no git, and a git that never answers", async () => {
  const { h, gitOf } = await submitter();
  const { folder, commit } = repository();
  expect(await gitOf(h.scratch, "run --hold -- true")).toBeNull();
  expect(await gitOf(folder, "run --hold -- true")).toBeNull();
  const head = commit();
  expect(await gitOf(folder, "run --hold -- true", { PATH: h.scratch })).toBeNull();
  expect(await gitOf(folder, "run --hold -- true", { SLOTWISE_GIT_TIMEOUT: "0" })).toBeNull();

  const PATH = `${h.scratch}:${process.env.PATH}`;
  const fakeGit = (script: string) => writeFileSync(join(h.scratch, "git"), `#!/bin/sh\n${script}`, { mode: 0o755 });
  fakeGit(`[ "$1" = rev-parse ] && echo ${head}`);
  expect(await gitOf(folder, "run --hold -- true", { PATH })).toEqual({ commit: head, dirty: null });
  fakeGit(h.gate().shell);
  expect(await gitOf(folder, "run --hold -- true", { PATH, SLOTWISE_GIT_TIMEOUT: "0.05" })).toBeNull();
});
