import { mkdtempSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, it, type TestContext } from "vitest";
import { createGate } from "../../test/support/jobs.ts";
import { linesOf } from "../load/machine.ts";
import { exec, stillIn } from "./network.ts";
import { type PairOptions, usePair } from "./pair.ts";
import { eventually } from "./site.ts";

const asPeer = (task: string, group: string) => ["--role", "peer", "--task", task, "--group", group];

/** A run with a party on each side. The jobs themselves note that they ran, and wait at a gate. */
async function useFederatedRun(context: TestContext, options: Omit<PairOptions, "terms"> = {}) {
  const pair = await usePair(context, { terms: asPeer("work", "default"), ...options });
  const { home, partner, folder } = pair;
  const [guest, host] = ["guest-", "host-"].map((name) => createGate(mkdtempSync(join(folder, name))));
  context.onTestFinished(() => [guest, host].forEach((gate) => void gate.close()));
  await partner.cli("task", "add", "work", "--shell", host.shell);
  const parties = { guest: { shell: guest.shell }, host: { at: "partner", task: "work" } };
  // With a retry to spend, a scheduler that took silence for failure would run the jobs again.
  const { id } = await home.cli("run", "--file", home.file("run.json", { parties, retries: 1 }));
  const remoteJob = (run) => run.attempts.at(-1)?.jobs.find(({ at }) => at === "partner");
  const bothArrive = () => eventually("both jobs run", () => guest.pids().length > 0 && host.pids().length > 0);

  /** The run ends so, each job has run once, none still runs, and no slot is held. */
  async function endsAs(status: string) {
    const run = await home.until(id, "ends", ({ endedAt }) => endedAt);
    context.expect(run.status, run.reason).toBe(status);
    await pair.slotsAreFree();
    context.expect([guest.pids().length, host.pids().length]).toEqual([1, 1]);
    context.expect([await stillIn(home, guest.pids()), await stillIn(partner, host.pids())]).toEqual([[], []]);
    context.expect((await partner.get("/v1/runs")).runs.filter(({ endedAt }) => !endedAt)).toEqual([]);
    return run;
  }

  return {
    ...pair,
    id,
    guest,
    host,
    endsAs,
    async running() {
      await bothArrive();
      await home.until(id, "runs on both sides", (run) => remoteJob(run)?.remoteId && run.status === "running");
    },
    silent: () => home.until(id, "says that its peer is silent", (run) => remoteJob(run)?.silentSince),
    async succeeds() {
      await bothArrive();
      guest.open();
      host.open();
      return endsAs("succeeded");
    },
  };
}

describe.concurrent("two schedulers in network namespaces, over TLS", () => {
  it("train the example's model together, and it beats what either has alone", async (context) => {
    const example = (name: string) => resolve("examples/federated", name);
    const python = async (script: string, ...args: string[]) =>
      (await exec("python3", ["-B", example(script), ...args])).stdout;
    const { home, partner, slotsAreFree } = await usePair(context, { terms: asPeer("federated-train", "partners") });
    home.file("data/samples.csv", await python("make_data.py", "guest"));
    partner.file("data/samples.csv", await python("make_data.py", "host"));
    await partner.cli("apply", example("host.yaml"));
    const { id } = await home.cli("run", "--file", example("guest.yaml"));

    const ours = await home.until(id, "ends", ({ endedAt }) => endedAt);
    context.expect(ours.status, ours.reason).toBe("succeeded");
    const { remoteId } = ours.attempts[0].jobs.find(({ party }) => party === "host");
    const theirs = await partner.run(remoteId);
    const { text } = await home.get(`/v1/runs/${id}/logs?party=guest`);
    context.expect(text).toContain(`the other party is at ${partner.address}`);
    const test = home.file("test.csv", await python("make_data.py", "test"));
    for (const { outputDir } of [ours, theirs]) {
      const score = async (model: string) => Number(await python("score.py", join(outputDir, model), test));
      const joint = await score("joint.json");
      context.expect(joint).toBeGreaterThan(0.93);
      context.expect(joint - (await score("alone.json"))).toBeGreaterThan(0.15);
    }
    await slotsAreFree();
  });

  it("outlast the initiator's death during the run", async (context) => {
    const run = await useFederatedRun(context, { pushes: true });
    await run.running();
    await run.home.kill();
    run.host.open();
    await run.partner.until("1", "succeeds", ({ status }) => status === "succeeded");
    await run.home.serve(true);
    run.guest.open();
    await run.endsAs("succeeded");
  });

  it("outlast the host's death during the run", async (context) => {
    const run = await useFederatedRun(context, { pushes: true });
    await run.running();
    await run.partner.kill();
    await run.silent();
    await run.partner.serve(true);
    await run.succeeds();
  });

  it("free the host's slot when the initiator dies before the start, and start once it is back", async (context) => {
    const run = await useFederatedRun(context, { lost: "order", pushes: true });
    await run.relay.atTheStart(run.home.kill);
    context.expect(await run.partner.usedSlots()).toBe(1);
    await eventually("the lease runs out", async () => (await run.partner.usedSlots()) === 0);
    context.expect([run.guest.pids(), run.host.pids()]).toEqual([[], []]);
    await run.home.serve(true);
    await run.succeeds();
  });

  for (const side of ["home", "partner"] as const) {
    it(`outlast the death of ${side} between the start and its answer`, async (context) => {
      const run = await useFederatedRun(context, { lost: "answer", pushes: true });
      await run.relay.atTheStart(run[side].kill);
      await run[side].serve(true);
      await run.succeeds();
    });
  }

  for (const lost of ["order", "answer"] as const) {
    it(`outlast a cut that loses the start's ${lost}`, async (context) => {
      const run = await useFederatedRun(context, { lost });
      await run.relay.atTheStart(run.cut);
      await run.silent();
      if (lost === "answer") await eventually("the host's job runs", () => run.host.pids().length > 0);
      context.expect([run.guest.pids().length, run.host.pids().length]).toEqual([0, lost === "answer" ? 1 : 0]);
      await run.mend();
      await run.succeeds();
    });
  }

  it("outlast a cut during the run, in which both jobs end", async (context) => {
    const run = await useFederatedRun(context, { pushes: true });
    await run.running();
    await run.cut();
    run.guest.open();
    run.host.open();
    context.expect((await run.silent()).status).toBe("running");
    await run.mend();
    await run.endsAs("succeeded");
  });

  it("deliver after a cut the cancel that was made during it", async (context) => {
    const run = await useFederatedRun(context);
    await run.running();
    await run.cut();
    await run.home.cli("cancel", run.id);
    await eventually("the initiator's slot is free", async () => (await run.home.usedSlots()) === 0);
    context.expect((await run.silent()).status).toBe("stopping");
    context.expect(await stillIn(run.home, run.guest.pids())).toEqual([]);
    context.expect(await stillIn(run.partner, run.host.pids())).toHaveLength(1);
    await run.mend();
    await run.endsAs("cancelled");
    context.expect((await run.partner.run("1")).status).toBe("cancelled");
  });

  it("stop both jobs when the host cancels its own", async (context) => {
    const run = await useFederatedRun(context);
    await run.running();
    await run.partner.cli("cancel", "1");
    await run.endsAs("cancelled");
  });

  it("stop both jobs when the host revokes the token", async (context) => {
    const run = await useFederatedRun(context);
    await run.running();
    await run.partner.cli("user", "remove", "visitor");
    context.expect((await run.endsAs("failed")).reason).toContain("revoked");
  });

  it("share a sweep of 40 runs that overflows two slots, and run each member once", async (context) => {
    const pair = await usePair(context, { terms: ["--role", "member"], pushes: true });
    const { home, partner, folder } = pair;
    await partner.cli("group", "set", "default", "--parallel", "2");
    await home.cli("group", "set", "default", "--parallel", "2", "--overflow", "partner", "--overflow-after", "1s");
    // A job names the side that it is on by its namespace, whatever the schedulers say.
    const ran = join(folder, "ran");
    home.file("data/member.sh", `echo "$SLOTWISE_INDEX $(ip netns identify)" >>${ran}; sleep 4`);
    const { id } = await home.cli("run", "--count", "40", "--upload", home.data, "--shell", "sh member.sh");
    context.expect((await home.until(id, "ends", ({ endedAt }) => endedAt)).status).toBe("succeeded");

    const { runs } = await home.get(`/v1/runs?id=${id}&limit=40`);
    const told = runs.map(
      ({ index, attempts }) => `${index} ${(attempts.at(-1).jobs[0].at ? partner : home).namespace}`,
    );
    context.expect(linesOf(ran).sort()).toEqual(told.sort());
    context.expect(new Set(runs.map(({ index }) => index)).size).toBe(40);
    for (const { namespace } of [home, partner])
      context.expect(told.filter((line) => line.endsWith(namespace)).length).toBeGreaterThanOrEqual(5);
    await pair.slotsAreFree();
  });
});
