import { expect, it } from "vitest";
import { systemClock } from "../../../local/clock.ts";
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

  ahead = 7_200_000;
  const later = await usage({ window: "3h" });
  expect(later.spans).toHaveLength(2);
  expect((await usage({ window: "3h", cursor: later.cursor })).spans).toEqual([]);
  expect((await usage({ window: "1h" })).spans).toEqual([]);
});

/** A reader that keeps its cursor, as the open page does, on a scheduler whose clock can be moved on. */
async function follow() {
  let ahead = 0;
  const harness = await useLocal({ clock: { ...systemClock, now: () => Date.now() + ahead } });
  const reader = () => {
    const spans = new Map<string, string>();
    let cursor: string | undefined;
    return async () => {
      for (let more = true; more; ) {
        const page = await harness.call("getUsage", { query: { cursor } });
        if (page.restarted) spans.clear();
        for (const { id, attempt, name, status } of page.spans) spans.set(`${id}#${attempt}`, `${name} ${status}`);
        ({ cursor, more } = page);
      }
      return Object.fromEntries(spans);
    };
  };
  const read = reader();
  await read();
  const agreed = async () => {
    await harness.local.idle();
    const followed = await read();
    expect(followed).toEqual(await reader()());
    return followed;
  };
  return { ...harness, agreed, skip: (milliseconds: number) => (ahead += milliseconds) };
}

it("agrees with a fresh reading about attempts between two looks, renames and cleans", async () => {
  const { client, submit, untilStatus, ended, agreed } = await follow();
  await untilStatus(await submit({ name: "a", command: ["false"], retries: 1, retryDelay: "1d" }), "waiting");
  expect(await agreed()).toEqual({ "1#1": "a failed" });
  await ended(await submit({ name: "b", command: ["false"] }));
  expect(await agreed()).toHaveProperty("2#1");
  await client.call("editRun", { params: { id: "2" }, body: { set: { name: "c" } } });
  await agreed();
  await client.call("changeRuns", { body: { action: "clean", ids: ["2"] } });
  expect(await agreed()).toEqual({ "1#1": "a failed" });
});

it("sees a run of a large sweep come back to the same status", async () => {
  const { client, submit, run, until, agreed, skip } = await follow();
  await submit({ command: ["false"], count: 250, hold: true, retries: 5, retryDelay: "1d" });
  const failed = (attempts: number) =>
    until(async () => {
      const { status, attempts: made } = await run("1.120");
      return status === "waiting" && made.length === attempts;
    });
  await client.runs.release("1.120");
  await failed(1);
  expect(Object.keys(await agreed())).toEqual(["1.120#1"]);
  await client.runs.cancel("1.120");
  await client.runs.rerun("1.120");
  await failed(2);
  // That survey read 50 items too many, which earns a pause of 2.5 s.
  skip(3_000);
  expect(Object.keys(await agreed())).toEqual(["1.120#1", "1.120#2"]);
});

it("reads no queue again while the ledgers rest, or while a costly survey is recent", async () => {
  const { call, submit, untilStatus, local } = await useLocal();
  await untilStatus(await submit({ command: ["false"], retries: 1, retryDelay: "1d" }), "waiting");
  await local.idle();
  const last = readCursor((await call("getUsage", {})).cursor).last;
  const spansAfter = async (survey) => {
    const cursor = writeCursor({ last: { ...last, survey: { ...last.survey, ...survey } } });
    return (await call("getUsage", { query: { cursor } })).spans.length;
  };
  const earlier = { startedAt: last.startedAt - 60_000 };
  expect(await spansAfter(earlier)).toBe(0);
  expect(await spansAfter({ ...earlier, ledgers: "00000000", cost: 100_000 })).toBe(0);
  expect(await spansAfter({ ...earlier, ledgers: "00000000", cost: 1_000 })).toBe(1);
});

it("has a cursor that survives the trip, fits in a URL and is checked", () => {
  const survey = { startedAt: 1e12, ledgers: "89abcdef", cost: 12 };
  const memory = { startedAt: 1e12, change: 3, survey, holders: ["7", "12"], marks: ["0123abcd", "ffffffff"] };
  const cursor = { last: memory, current: { ...memory, position: { id: "7", endedAt: 5, path: [1, 200] } } };
  expect(readCursor(writeCursor(cursor))).toEqual(cursor);
  const huge = { ...memory, holders: Array(5_000).fill("9".repeat(12)), marks: Array(5_000).fill("0123abcd") };
  expect(writeCursor({ last: huge, current: { ...cursor.current, ...huge } }).length).toBeLessThan(8_192);
  expect(readCursor("1000_7.12_0123abcd~").last).toMatchObject({ holders: ["7", "12"], marks: ["0123abcd"] });
  expect(() => readCursor("42-0")).toThrow(/not a cursor/);
});
