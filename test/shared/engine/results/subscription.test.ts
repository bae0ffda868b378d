import { describe, expect, it } from "vitest";
import { awsError, intercepting } from "../../../support/faults.ts";
import { useLocal } from "../../../support/local.ts";
import { delivery, logEvent } from "../../../support/reports.ts";
import { holding, setGroup } from "../../../support/runs.ts";

const line = (fields: object) => `@slotwise ${JSON.stringify(fields)}`;

/** Jobs that print nothing themselves, and whose logs are CloudWatch's: `filtered` is what reading one gives. */
async function onAws(options = {}, intercepts = {}) {
  const filtered = { read: async (_request): Promise<object> => ({}) };
  const time = { ahead: 0 };
  const h = await useLocal({
    store: "dynamodb",
    ...options,
    wrap: (services) => ({
      ...intercepting(intercepts)(services),
      clock: { ...services.clock, now: () => services.clock.now() + time.ahead },
      settings: { ...services.settings, hostProcesses: false },
      logs: { ...services.logs, filterLogEvents: (request) => filtered.read(request) },
    }),
  });
  const streamOf = async (id: string, job = 0) => `${(await h.run(id)).attempts.at(-1)?.jobs[job]?.jobId}/0`;
  const began = Date.now();
  const events = (...messages: string[]) => messages.map((message, at) => logEvent(began + (at >> 1), at, message));
  return { h, time, filtered, streamOf, events, send: (stream, some) => h.handlers.reports(delivery(stream, some)) };
}

describe("CloudWatch's deliveries", () => {
  it("give the same results however they are batched, repeated and overtaken", async () => {
    const { h, streamOf, events, send } = await onAws();
    const { id, open } = await holding(h, {});
    const stream = await streamOf(id);
    const [a, b, bad, c, d] = events(
      line({ step: 1, acc: 0.1, model: "a.pt" }),
      `\r 50%|##  |${line({ step: 2, acc: 0.9 })}`,
      "@slotwise {'acc': 1}",
      line({ step: 3, acc: 0.4 }),
      line({ step: 3, acc: 0.5, model: "b.pt" }),
    );
    await Promise.all([send(stream, [d]), send(stream, [bad, c, d])]);
    await send(stream, [b, bad]);
    open(0);
    await h.ended(id);
    await send(stream, [a, b]);
    await send(stream, [c]);
    expect(await h.run(id)).toMatchObject({ results: { acc: 0.5, model: "b.pt" }, step: 3, malformedReports: 1 });
    expect((await h.client.runs.series(id))[0]?.points).toEqual([
      [1, 0.1],
      [2, 0.9],
      [3, 0.5],
    ]);
  });

  it("change a sweep's best even after its end", async () => {
    const { h, streamOf, events, send } = await onAws();
    const id = await h.submit({ command: ["true"], count: 2, goal: "min:loss" });
    await h.ended(id);
    await send(await streamOf(`${id}.0`), events(line({ loss: 2 })));
    await send(await streamOf(`${id}.1`), events(line({ loss: 1 })));
    expect(await h.run(id)).toMatchObject({ status: "succeeded", best: { id: `${id}.1`, value: 1 } });
  });

  it("change it although the write to the tally fails and the delivery never comes again", async () => {
    const tally = { isDown: false };
    const failTally = (input, call) =>
      tally.isDown && input.Item.pk.S.startsWith("tally#") ? Promise.reject(awsError("AccessDenied")) : call(input);
    const dropHandOver = (input, call) => (tally.isDown ? Promise.resolve({}) : call(input));
    const { h, time, streamOf, events, send } = await onAws(
      {},
      { "dynamo.putItem": failTally, "lambda.invoke": dropHandOver },
    );
    const id = await h.submit({ command: ["true"], count: 2, goal: "min:loss" });
    await h.ended(id);
    await h.local.idle();
    tally.isDown = true;
    await send(await streamOf(`${id}.1`), events(line({ loss: 1 })));
    expect(await h.run(id)).toMatchObject({ best: null });
    tally.isDown = false;
    time.ahead = 60_000;
    await h.local.reconcile();
    expect(await h.run(id)).toMatchObject({ best: { id: `${id}.1`, value: 1 } });
  });

  it("count for nothing from before a forced rerun, from another rank, from a stranger, or as a probe", async () => {
    const { h, streamOf, events, send } = await onAws();
    await setGroup(h, "default", { parallel: 2 });
    const id = await h.submit({ parties: { a: { command: ["true"], replicas: 2 } } });
    await h.ended(id);
    const before = await streamOf(id);
    await h.client.runs.rerun(id, { force: true });
    await h.ended(id);
    await send(before, events(line({ old: 1 })));
    await send(await streamOf(id, 1), events(line({ other: 1 })));
    await send("stranger/default/1", [logEvent(Date.now() - 3_600_000, 0, line({ strange: 1 }))]);
    await h.handlers.reports(delivery(await streamOf(id), events(line({ probe: 1 })), "CONTROL_MESSAGE"));
    await send(await streamOf(id), events(line({ own: 1 })));
    expect((await h.run(id)).results).toEqual({ own: 1 });
  });

  it("wait for the news that their job runs", async () => {
    const withheld: unknown[] = [];
    const { h, streamOf, events, send } = await onAws({ passEvent: (event) => !withheld.push(event) });
    const gate = h.gate();
    const id = await h.submit({ command: gate.command });
    await gate.reached();
    await h.local.idle();
    const sent = send(await streamOf(id), events(line({ early: 1 })));
    for (const event of withheld) await h.handlers.jobEvents(event);
    await sent;
    expect((await h.run(id)).results).toEqual({ early: 1 });
  });
});

describe("the last read of a log", () => {
  it("makes up for deliveries that never came, past empty pages and at the end of a long log", async () => {
    const { h, filtered, events } = await onAws();
    const [first, last] = events(line({ first: 1 }), line({ last: 1 })).map(({ id, message }) => ({
      eventId: id,
      message,
    }));
    filtered.read = async ({ startTime, nextToken }) => {
      if (startTime) return { events: [last] };
      return { events: nextToken === "x" ? [first] : [], nextToken: `${nextToken ?? ""}x` };
    };
    expect((await h.ended(await h.submit({ command: ["true"] }))).results).toEqual({ first: 1, last: 1 });
  });

  it("does not keep a job from ending when it is throttled", async () => {
    const { h, filtered } = await onAws();
    filtered.read = () => Promise.reject(new Error("Rate exceeded"));
    expect((await h.ended(await h.submit({ command: ["true"] }))).status).toBe("succeeded");
    expect(h.lines.map(({ message }) => message)).toContain("run 1: could not read its log for reports: Rate exceeded");
  });
});
