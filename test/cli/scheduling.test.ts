import { expect, it } from "vitest";
import { slotTable } from "../../cli/views/queues.ts";
import { useShell } from "./shell.ts";

/** Lets a test await what a command that is still running has printed. */
function listener() {
  let said = "";
  let check = () => {};
  return {
    onOutput(all: string) {
      said = all;
      check();
    },
    hears: (phrase: string) =>
      new Promise<void>((resolve) => {
        check = () => said.includes(phrase) && resolve();
        check();
      }),
  };
}

it("follows a run through a preemption and a requeue, and says what happened", async () => {
  const { harness, attempt, text, json } = await useShell({ gpus: "3:24GB" });
  const [gate, urgent] = [harness.gate(), harness.gate()];
  const { onOutput, hears } = listener();
  const flags = "run --wait --gpus 1 --preemptible --grace 0 --stall-timeout 1h --".split(" ");
  const command = ["sh", "-c", 'echo "try $SLOTWISE_ATTEMPT"; exec "$@"', "sh", ...gate.command];
  const following = attempt([...flags, ...command], { onOutput });
  await hears("try 1");
  await text(["run", "--gpus", "1", "--priority", "1", "--", ...urgent.command]);
  await harness.untilStatus("2", "running");
  await harness.untilStatus("1", "queued");
  expect(await text("status")).toMatch(/^1 +queued .* preempted by run 2\n2 +running +\S+ +\d +3 /m);
  urgent.open();
  await hears("try 2");
  expect(await text("requeue 1")).toBe("Requeued 1 run.");
  await hears("try 3");
  gate.open();

  const { status, stdout, stderr } = await following;
  expect([status, stdout]).toEqual([0, "try 1\ntry 2\ntry 3\n"]);
  expect(stderr.match(/^Attempt [^.]*/gm)).toEqual([
    "Attempt 1 of 1 was preempted by run 2",
    "Attempt 2 of 1 was requeued",
  ]);
  expect(await text("show 1")).toMatch(/^1 +preempted .*\n2 +requeued .*\n3 +succeeded +0 +\d +3 /m);
  expect((await json("show 1")).spec).toMatchObject({ preemptible: true, grace: 0, stallTimeout: 3600 });
});

it("shows who has each card and for whom it is kept, and moves the promise with a running run's timeout", async () => {
  const { harness, text, json } = await useShell({ gpus: "0:24GB,1:24GB" });
  await text(["run", "--gpus", "1", "--timeout", "1h", "--name", "a\x1b[2J", "--", ...harness.gate().command]);
  await harness.untilStatus("1", "running");
  await text("run --gpus 2 -- true");
  await harness.untilStatus("2", "queued");
  expect(await text("gpus")).toMatch(/^0 +24 GB +busy +1 +a\\u001b\[2J .*\n1 +24 GB +reserved +2\b/m);
  expect((await json("gpus")).gpus).toMatchObject([{ run: "1" }, { run: null, reservedFor: "2" }]);

  const start = Date.parse((await json("show 1")).startedAt);
  const hoursAhead = async () => Math.round((Date.parse((await json("why 2")).startsBy) - start) / 3_600_000);
  expect(await hoursAhead()).toBe(1);
  await text("edit 1 --timeout 3h");
  expect(await hoursAhead()).toBe(3);
  expect(await text("why 2")).toMatch(/it starts by [\d-]+ [\d:]+[.;]/);
});

it("keeps a GPU cap's groups until it is given others, or none", async () => {
  const { harness, text, json } = await useShell();
  const stdin = "{ groups: { a: , b: }, limits: { db: 8, lab: { size: 4, gpus-of: [a] } } }";
  await text("apply -", { stdin });
  expect(await text("limit list")).toMatch(/^db +0\/8\nlab +0\/4 +a$/m);
  const { groups, limits } = harness.client;
  expect(slotTable(await groups.list(), await limits.list())).toMatch(/\n\n.*LIMIT.*\nlab +0\/4 +a$/);
  expect(await json("limit set lab 6 --gpus-of a,b")).toMatchObject({ size: 6, gpusOf: ["a", "b"] });
  expect(await limits.set("lab", 2)).toMatchObject({ size: 2, gpusOf: ["a", "b"] });
  expect(await json(["limit", "set", "lab", "2", "--gpus-of", ""])).toMatchObject({ gpusOf: [] });
});
