import { expect, it } from "vitest";
import { readCursor, writeCursor } from "../../../shared/rules/usage-cursor.ts";
import { useLocal } from "../../support/local.ts";

it("follows attempts through the slots, and leaves out what is older than the window", async () => {
  let ahead = 0;
  const clock = {
    now: () => Date.now() + ahead,
    sleep: (pause) => new Promise<void>((done) => setTimeout(done, pause)),
  };
  const { call, client, submit, gate, untilStatus, ended } = await useLocal({ clock });
  const usage = async (query = {}) => {
    const { spans, cursor } = await call("getUsage", { query });
    return {
      cursor,
      spans: spans.map(({ id, attempt, status, slots }) => `${id}#${attempt} ${status} ${slots}`).sort(),
    };
  };
  await client.groups.set("default", { parallel: 2 });
  const [first, second] = [gate(), gate()];
  await submit({ command: first.command, retries: 1, retryDelay: "1d" });
  await untilStatus("1", "running");
  await submit({ steps: { train: { command: second.command, count: 1 } } });
  await untilStatus("2.train.0", "running");
  const before = await usage();
  expect(before.spans).toEqual(["1#1 running 0", "2.train.0#1 running 1"]);

  first.open(1);
  second.open();
  await Promise.all([untilStatus("1", "waiting"), ended("2")]);
  // Run 1 now neither holds a slot nor has ended.
  expect((await usage({ cursor: before.cursor })).spans).toEqual(["1#1 failed 0", "2.train.0#1 succeeded 1"]);

  const waiting = await usage();
  ahead = 7_200_000;
  // After a long pause, what is live is looked at again, whether or not it holds a slot.
  expect((await usage({ window: "3h", cursor: waiting.cursor })).spans).toContain("1#1 failed 0");
  const later = await usage({ window: "3h" });
  expect(later.spans).toHaveLength(2);
  expect((await usage({ window: "3h", cursor: later.cursor })).spans).toEqual([]);
  expect((await usage({ window: "1h" })).spans).toEqual([]);
});

it("has a cursor that survives the trip, fits in a URL and is checked", () => {
  const memory = { startedAt: 1e12, holders: ["7", "12"], marks: ["0123abcd", "ffffffff"] };
  const cursor = { last: memory, current: { ...memory, position: { id: "7", endedAt: 5, path: [1, 200] } } };
  expect(readCursor(writeCursor(cursor))).toEqual(cursor);
  const huge = { startedAt: 1e12, holders: Array(5_000).fill("9".repeat(12)), marks: Array(5_000).fill("0123abcd") };
  expect(writeCursor({ last: huge, current: { ...cursor.current, ...huge } }).length).toBeLessThan(8_192);
  expect(() => readCursor("42-0")).toThrow(/not a cursor/);
});
