import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { useLocal } from "../support/local.ts";
import { logsOf, setGroup } from "../support/runs.ts";

it("keeps the log of a job that opens /dev/stderr and /dev/stdout by name", async () => {
  const h = await useLocal();
  const id = await h.submit({ shell: "echo one; echo two >/dev/stderr; echo three | tee /dev/stdout; echo four" });
  await h.ended(id);
  expect(await logsOf(h, id)).toBe("one\ntwo\nthree\nthree\nfour\n");
});

it("loses nothing of jobs that end before their log is being copied", async () => {
  const h = await useLocal({ takeTurns: true });
  await setGroup(h, "default", { parallel: 8 });
  const id = await h.submit({ command: ["echo", "hi"], count: 40, logDir: h.scratch });
  await h.ended(id);
  const copies = Array.from({ length: 40 }, (_, index) => readFileSync(join(h.scratch, `${id}.${index}.out`), "utf8"));
  expect(copies.join("")).toBe("hi\n".repeat(40));
});

it.runIf(existsSync("/proc/self"))("fails a run whose log folder is under /proc, and goes on", async () => {
  const h = await useLocal();
  const run = await h.ended(await h.submit({ command: ["true"], logDir: "/proc/nope/logs" }));
  expect(run).toMatchObject({ status: "failed", reason: expect.stringContaining("/proc/nope") });
  await h.local.idle();
});
