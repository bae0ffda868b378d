import { appendFileSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { createLogs } from "../../local/log-events.ts";
import { temporaryFolder } from "../support/jobs.ts";

describe("logs", () => {
  function stream(text) {
    const state = { file: join(temporaryFolder(), "log"), ended: false };
    writeFileSync(state.file, text);
    const logs = createLogs((name) => (name === "s" ? state : undefined));
    let nextToken: string | undefined;
    return {
      state,
      logs,
      /** Reads until the token repeats. */
      async drain() {
        const messages = [];
        for (;;) {
          const page = await logs.getLogEvents({ logStreamName: "s", startFromHead: true, nextToken });
          messages.push(...page.events.map((event) => event.message));
          if (page.nextForwardToken === nextToken) return messages;
          nextToken = page.nextForwardToken;
        }
      },
    };
  }

  it("gives whole lines, and an unfinished one only once the job has ended", async () => {
    const { state, drain } = stream("one\n\ntw");
    expect(await drain()).toEqual(["one", ""]);
    appendFileSync(state.file, "o\nthree");
    expect(await drain()).toEqual(["two"]);
    state.ended = true;
    expect(await drain()).toEqual(["three"]);
  });

  it("keeps up with a progress bar", async () => {
    const { state, drain } = stream("\r10%\r20%");
    expect(await drain()).toEqual(["\r10%\r20%"]);
    appendFileSync(state.file, "\r30%\r");
    expect(await drain()).toEqual(["\r30%\r"]);
  });

  it.each([0, 1, 2, 3])("cuts a very long line between characters (offset %i)", async (offset) => {
    const line = "x".repeat(offset) + "😀".repeat(200_000);
    const pieces = await stream(`${line}\n`).drain();
    expect(pieces.length).toBeGreaterThan(1);
    expect(pieces.join("") === line).toBe(true);
  });

  it("pages a long log without losing a line, and can start from its end", async () => {
    const lines = Array.from({ length: 60_000 }, (_, index) => `é ${index}`);
    const { drain, logs } = stream(`${lines.join("\n")}\n`);
    expect((await drain()).join() === lines.join()).toBe(true);
    const tail = await logs.getLogEvents({ logStreamName: "s", limit: 2 });
    expect(tail.events.map((event) => event.message)).toEqual(lines.slice(-2));
    const before = await logs.getLogEvents({ logStreamName: "s", limit: 1, nextToken: tail.nextBackwardToken });
    expect(before.events[0].message).toBe(lines.at(-3));
  });

  it.each([
    ["dots", "...", "..."],
    ["dots after a line", "one\n..", ".."],
    ["a progress bar", "\r10%\r20%", "\r10%\r20%"],
    ["a line of many pages", ".".repeat(600_000), ".".repeat(256 * 1024)],
  ])("tells from the end when a job last printed, though only %s", async (_, text, last) => {
    const { state, logs } = stream(text);
    utimesSync(state.file, 1_000, 2_000);
    const page = await logs.getLogEvents({ logStreamName: "s", startFromHead: false, limit: 1 });
    expect(page).toMatchObject({ lastWriteAt: 2_000_000, events: [{ message: last, unfinished: true }] });
  });

  it("gives the rest of a line to whoever saw its start from the end, and no event before any output", async () => {
    const { state, logs } = stream("");
    const tail = () => logs.getLogEvents({ logStreamName: "s", limit: 1 });
    expect((await tail()).events).toEqual([]);
    appendFileSync(state.file, "one\ntw");
    const nextToken = (await tail()).nextForwardToken;
    appendFileSync(state.file, "o\n");
    expect((await logs.getLogEvents({ logStreamName: "s", nextToken })).events).toMatchObject([
      { message: "o", continued: true, unfinished: false },
    ]);
  });

  it("refuses unknown streams and tokens", async () => {
    const { logs } = stream("");
    await expect(logs.getLogEvents({ logStreamName: "t" })).rejects.toMatchObject({
      name: "ResourceNotFoundException",
    });
    await expect(logs.getLogEvents({ logStreamName: "s", nextToken: "f/-1" })).rejects.toThrow(/nextToken/);
  });
});
