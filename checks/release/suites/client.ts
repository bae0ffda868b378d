import { join } from "node:path";
import type { Client } from "slotwise";
import { beforeAll, expect, it } from "vitest";
import { clientOf, type Setting, useScheduler } from "../setting.ts";

export function clientSuite({ released, today, scratch }: Setting): void {
  const home = join(scratch, "client-home");
  let client: Client;
  useScheduler(today, home);
  beforeAll(() => {
    client = clientOf(released, home);
  });

  async function logOf(id: string): Promise<string> {
    let log = "";
    for await (const { text } of client.runs.logs(id, { follow: true })) log += text;
    return log;
  }

  it("submits once for a key, and follows the run to its end", async () => {
    const spec = { command: ["echo", "hello"], gpus: 1, timeout: "1h" };
    await client.runs.preview(spec);
    const { id } = await client.runs.submit(spec, { key: "once" });
    expect(await client.runs.submit(spec, { key: "once" })).toMatchObject({ id });
    expect(await logOf(id)).toBe("hello\n");
    expect(await client.runs.wait(id)).toMatchObject({ status: "succeeded", exitCode: 0, spec: { timeout: 3600 } });
    expect(await client.runs.list({ status: ["succeeded"] })).toMatchObject([{ id, attempts: [{ slots: [0] }] }]);
  });

  it("mends and reruns a pipeline with a sweep in it", async () => {
    const { id } = await client.runs.submit({
      steps: {
        prepare: { command: ["false"] },
        train: { after: ["prepare"], sweep: { lr: ["0.1", "0.2"] }, command: ["echo", "{{param.lr}}"] },
      },
    });
    expect(await client.runs.wait(id)).toMatchObject({ kind: "pipeline", status: "failed" });
    expect(JSON.stringify(await client.runs.why(id))).toContain("exit code 1");
    await client.runs.edit(`${id}.prepare`, { set: { command: ["true"] } });
    await client.runs.rerun(id);
    expect(await client.runs.wait(id)).toMatchObject({ status: "succeeded" });
    expect(await logOf(`${id}.train.1`)).toBe("0.2\n");
  });

  it("changes the runs of a group", async () => {
    await client.groups.set("paused", { parallel: 2 });
    await client.groups.pause("paused");
    const { id } = await client.runs.submit({ command: ["true"], group: "paused" });
    for (const verb of ["hold", "release", "cancel", "clean"] as const) {
      expect(await client.runs[verb]({ group: "paused" }), verb).toMatchObject({ done: true, changed: 1 });
    }
    await expect(client.runs.get(id)).rejects.toMatchObject({ name: "SlotwiseError", kind: "refused", status: 404 });
    expect(await client.groups.resume("paused")).toMatchObject({ parallel: 2, paused: false });
    await client.groups.remove("paused");
  });

  it("sets limits and variables", async () => {
    await client.limits.set("licences", 2);
    expect(await client.limits.list()).toContainEqual(expect.objectContaining({ name: "licences", size: 2 }));
    await client.env.edit({ group: "default", set: { DATA: "v2" } });
    expect(await client.env.list({ group: "default" })).toMatchObject([{ name: "DATA", value: "v2" }]);
    const { id } = await client.runs.submit({ shell: 'echo "$DATA"', limits: { licences: 2 } });
    expect(await logOf(id)).toBe("v2\n");
  });

  it("saves tasks, and fires schedules by hand and by an event", async () => {
    const first = await client.tasks.add("train", { command: ["echo", "first"] });
    const copy = await client.tasks.copy(first.id, { command: ["echo", "copy"] });
    await client.tasks.tag(copy.id, "prod");
    await client.tasks.archive(first.id);
    expect(await client.tasks.list()).toMatchObject([{ id: copy.id, tags: ["prod"] }]);

    await client.schedules.set("monthly", { every: "30d", task: "train" });
    const firing = await client.schedules.fire("monthly");
    expect(firing).toMatchObject({ status: "started", taskId: copy.id });
    expect(await logOf(firing.runId ?? "")).toBe("copy\n");

    await client.apply({ schedules: { "on-data": { on: { event: "data.ready" }, task: "train" } } });
    expect(await client.schedules.list()).toHaveLength(2);
    expect((await client.events.post({ type: "data.ready", id: "1" })).firings).toHaveLength(1);
  });
}
