import { execFileSync, spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, type TestContext } from "vitest";
import { createGate, temporaryFolder } from "../../test/support/jobs.ts";
import { linesOf, until, useMachine } from "./machine.ts";

/** A file system of 8 MB, and a way to fill it to the last byte. */
function useSmallDisk({ skip }: TestContext) {
  const folder = temporaryFolder();
  const { status, stderr } = spawnSync("mount", ["-t", "tmpfs", "-o", "size=8m", "tmpfs", folder]);
  if (status !== 0) skip(`this needs the right to mount a tmpfs: ${stderr}`);
  onTestFinished(() => void execFileSync("umount", ["--lazy", folder]));
  const ballast = join(folder, "ballast");
  return {
    home: join(folder, "home"),
    fill: () => void spawnSync("dd", ["if=/dev/zero", `of=${ballast}`, "bs=4096"]),
    free: () => rmSync(ballast),
  };
}

it("says that the disk is full, and once there is room runs all that it had accepted, once", async (context) => {
  const disk = useSmallDisk(context);
  const { client, cli, cwd, serve, kill } = useMachine(disk.home);
  const journal = join(cwd, "journal");
  const shell = `echo $SLOTWISE_RUN_ID >>'${journal}'`;
  const gate = createGate(temporaryFolder());
  await serve();
  const running = (await client.runs.submit({ command: gate.command })).id;
  await gate.reached();
  const accepted = [(await client.runs.submit({ shell })).id];

  disk.fill();
  // The store's log may still have room for a few.
  const refused = await until(async () => {
    const result = await cli("run", "--shell", shell);
    if (result.status !== 0) return result;
    accepted.push(result.stdout.trim());
  });
  expect(refused.stderr).toContain("the disk is full");
  expect(await cli("status")).toMatchObject({ status: 0, stdout: expect.stringContaining("running") });

  expect((await cli("doctor")).stdout).toMatch(/^problem +store .*the disk is full/m);

  gate.open(7);
  await kill();
  expect(await cli("serve", "--gpus", "none", "--port", "0")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("the disk is full"),
  });

  disk.free();
  await serve();
  expect(await client.runs.wait(running)).toMatchObject({ status: "failed", exitCode: 7, attempts: [{ number: 1 }] });
  for (const id of accepted) expect((await client.runs.wait(id)).status).toBe("succeeded");
  expect(linesOf(journal)).toEqual(accepted);
  gate.close();
});

it("loses and repeats nothing when the disk fills in the middle of a drain", async (context) => {
  const disk = useSmallDisk(context);
  const { client, cwd, serve, kill, printed } = useMachine(disk.home);
  const journal = join(cwd, "journal");
  await serve();
  await client.groups.set("default", { parallel: 4 });
  // Each 30 jobs wait for the disk to fill once more, so that there is always something left to write.
  const gate = createGate(temporaryFolder());
  onTestFinished(gate.close);
  const letThrough = () => {
    for (let job = 0; job < 30; job++) gate.open();
  };
  letThrough();
  const shell = `(${gate.shell}); echo $SLOTWISE_INDEX >>'${journal}'`;
  const { id } = await client.runs.submit({ shell, count: 120 });
  for (const round of [1, 2, 3]) {
    await until(() => linesOf(journal).length >= 30 * round - 20);
    disk.fill();
    letThrough();
    await until(() => /the disk is full|no space/i.test(printed()));
    await kill();
    disk.free();
    await serve();
  }
  expect(await client.runs.wait(id)).toMatchObject({ status: "succeeded", counts: { succeeded: 120 } });
  expect(
    linesOf(journal)
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual(Array.from({ length: 120 }, (_, index) => index));
});

it("says that the disk is full when it cannot even make its home", async (context) => {
  const disk = useSmallDisk(context);
  const { cli, serve } = useMachine(disk.home);
  disk.fill();
  for (const flags of [[], ["--detach"]]) {
    const result = await cli("serve", "--gpus", "none", "--port", "0", ...flags);
    expect(result, flags.join()).toMatchObject({ status: 2, stderr: expect.stringContaining("the disk is full") });
  }
  disk.free();
  await serve();
});

it("says that its home is read-only", async (context) => {
  const { home } = useSmallDisk(context);
  const { cli, serve, kill } = useMachine(home);
  await serve();
  await kill();
  execFileSync("mount", ["-o", "remount,ro", join(home, "..")]);
  for (const flags of [[], ["--detach"]]) {
    const result = await cli("serve", "--gpus", "none", "--port", "0", ...flags);
    expect(result, flags.join()).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("a read-only file system"),
    });
  }
});
