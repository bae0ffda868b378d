import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, it } from "vitest";
import { mebibytesOf, useMachine } from "./machine.ts";

/** It tells a refusal from an expansion, also on a busy machine. The times themselves are printed. */
const QUICKLY_MILLISECONDS = 30_000;
const values = (count) => `[${Array.from({ length: count }, (_, index) => index)}]`;
const aliases = Array.from(
  { length: 12 },
  (_, level) => `x-${level + 1}: &a${level + 1} [${Array(10).fill(`*a${level}`)}]`,
);

const FILES: [what: string, text: string, cause: RegExp][] = [
  ["aliases for 10^12 values", `x-0: &a0 x\n${aliases.join("\n")}\nmetadata: { a: *a12 }`, /250,?000|levels/],
  ["an alias inside itself", "metadata: &a { a: *a }", /levels|itself/],
  ["500,000 levels of brackets", `metadata: ${"[".repeat(500_000)}${"]".repeat(500_000)}`, /levels/],
  ["500,000 levels of dashes", `metadata:\n  ${"- ".repeat(500_000)}x`, /levels/],
  ["a file of 50 MB", `name: ${"x".repeat(50e6)}`, /2 ?MB/],
  ["a count of 10,001", "count: 10001", /10,?000/],
  [
    "a sweep of 10^12",
    `sweep: { a: ${values(1000)}, b: ${values(1000)}, c: ${values(1000)}, d: ${values(1000)} }`,
    /10,?000/,
  ],
  ["a count times a sweep", `count: 10000\nsweep: { a: ${values(10_000)} }`, /10,?000/],
];

const BODIES: [what: string, body: string, status: number][] = [
  ["100 MB", `{"name":"${"x".repeat(100e6)}"}`, 413],
  ["one byte over 1 MB", "{}".padEnd(1024 ** 2 + 1), 413],
  ["400,000 levels", `{"command":["true"],"metadata":{"a":${"[".repeat(400_000)}${"]".repeat(400_000)}}}`, 400],
];

it("refuses quickly what is past the limits, and keeps nothing of it", async () => {
  const { client, cli, cwd, serve } = useMachine();
  await serve();
  const timed = async (what, work) => {
    const began = performance.now();
    const result = await work();
    const took = Math.round(performance.now() - began);
    console.log(`${what}: ${took} ms`);
    expect.soft(took, what).toBeLessThan(QUICKLY_MILLISECONDS);
    return result;
  };
  for (const [what, text, cause] of FILES) {
    writeFileSync(join(cwd, "spec.yaml"), `command: ["true"]\n${text}\n`);
    const result = await timed(what, () => cli("run", "--file", "spec.yaml"));
    expect.soft(result, what).toMatchObject({ status: 2, stderr: expect.stringMatching(cause) });
  }
  for (const [what, body, status] of BODIES) {
    const reply = await timed(`a body of ${what}`, () =>
      client.transport.send({ method: "POST", path: "/v1/runs", body }),
    );
    expect.soft(reply.status, what).toBe(status);
  }
  expect(await client.runs.list()).toEqual([]);
});

it("grows neither the scheduler nor `logs --follow` with a job that writes 1 GB", async () => {
  const bytes = 1e9;
  const { client, serve, start, pid } = useMachine();
  await serve();
  await client.runs.wait((await client.runs.submit({ command: ["true"] })).id);
  const before = mebibytesOf(pid());

  const { id } = await client.runs.submit({ shell: `yes ${"x".repeat(99)} | head -c ${bytes}` });
  const follower = start("logs", id, "--follow");
  const most = { scheduler: 0, follower: 0 };
  const sampling = setInterval(() => {
    most.scheduler = Math.max(most.scheduler, mebibytesOf(pid()));
    most.follower = Math.max(most.follower, mebibytesOf(follower.pid));
  }, 250);
  // As behind a pager, nothing is read at first.
  await sleep(10_000);
  let read = 0;
  follower.stdout.on("data", (part) => (read += part.length));
  const [status] = await once(follower, "close").finally(() => clearInterval(sampling));

  console.log(
    `Scheduler: ${before} MiB before, ${most.scheduler} MiB at most. Follower: ${most.follower} MiB at most.`,
  );
  expect({ status, read }).toEqual({ status: 0, read: bytes });
  expect(most.scheduler - before).toBeLessThan(100);
  expect(most.follower).toBeLessThan(250);
});
