import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { easy, firstCome, waitsUnder } from "../../bench/trace/models.ts";
import { readTrace } from "../../bench/trace/read.ts";
import { seededTrace } from "../../bench/trace/seeded.ts";
import { temporaryFolder } from "../support/jobs.ts";

const job = (submit: number, seconds: number, gpus: number, timeout = seconds) => ({ submit, seconds, gpus, timeout });

it.each([
  ["a job that ends before the reservation", [job(0, 10, 6), job(1, 5, 8), job(2, 8, 2)], [0, 9, 0], [0, 9, 13]],
  ["no job whose timeout reaches past it", [job(0, 10, 6), job(1, 5, 8), job(2, 1, 2, 9)], [0, 9, 13], [0, 9, 13]],
  [
    "long jobs only onto the GPUs that it leaves spare",
    [job(0, 10, 4), job(1, 5, 6), job(2, 50, 2), job(2, 50, 2)],
    [0, 9, 0, 13],
    [0, 9, 8, 13],
  ],
  ["by timeouts, even if that delays", [job(0, 5, 6, 20), job(1, 5, 8), job(2, 8, 2)], [0, 9, 0], [0, 4, 8]],
  [
    "nothing when a job is stopped at its timeout",
    [job(0, 99, 8, 3), job(1, 0, 8), job(1, 1, 8)],
    [0, 2, 2],
    [0, 2, 2],
  ],
])("backfills %s", (_, jobs, easyWaits, firstComeWaits) => {
  expect(waitsUnder(easy, jobs, 8)).toEqual(easyWaits);
  expect(waitsUnder(firstCome, jobs, 8)).toEqual(firstComeWaits);
});

it("makes the same trace every time, in which neither model uses more GPUs than there are", () => {
  const jobs = seededTrace();
  expect(jobs).toEqual(seededTrace());
  for (const policy of [easy, firstCome]) {
    const spans = waitsUnder(policy, jobs, 8).map((wait, at) => ({ ...jobs[at], start: jobs[at].submit + wait }));
    const usedAt = (time) =>
      spans.reduce((sum, { start, seconds, gpus }) => sum + (start <= time && time < start + seconds ? gpus : 0), 0);
    expect(Math.max(...spans.map(({ start }) => usedAt(start + 1e-6)))).toBe(8);
  }
});

function read(content: string | Buffer) {
  const file = join(temporaryFolder(), "t.csv");
  writeFileSync(file, content);
  return readTrace(file, 8);
}

const HEAD = "submit,seconds,gpus,timeout\n";

it.each([
  ["no last newline", `${HEAD}0,1.5,1,3\n2,4,8,7`],
  [
    "a byte order mark, CRLF and blank lines",
    "\ufeff\r\nsubmit,seconds,gpus,timeout\r\n0,1.5,1,3\r\n \r\n,,,\r\n2,4,8,7\r\n",
  ],
  [
    "quotes, spaces, capitals and another order",
    ' "GPUs" , Timeout,SUBMIT ,"a;b",seconds\n1, "3" ,0,"x,\n""y""",1.5\n8,7,2,,4,\n',
  ],
  ["semicolons and decimal commas", "sep=;\nsubmit;seconds;gpus;timeout\n0;1,5;1;3\n2;4;8;7\n"],
  [
    "tabs in UTF-16",
    Buffer.from("\ufeffsubmit\tx\tseconds\tgpus\ttimeout\n0\t\t1.5\t1\t3\n2\t\t4\t8.0\t7\n", "utf16le"),
  ],
  ["late and unsorted times", `${HEAD}1002,4,8,7\n1e3,1.5,1,3\n`],
])("reads a trace with %s", async (_, content) => {
  expect(await read(content)).toEqual([job(0, 1.5, 1, 3), job(2, 4, 8, 7)]);
});

it("reads a team where there is one", async () => {
  const jobs = await read('submit,seconds,gpus,timeout,Team\n0,1,1,1,"a, ""b"""\n0,1,1,1\n');
  expect(jobs.map(({ team }) => team)).toEqual(['a, "b"', undefined]);
});

it.each([
  ["", "It lacks submit, seconds, gpus, timeout."],
  ["submit,seconds,gpus\n0,1,1", "It lacks timeout."],
  ["submit,seconds,gpus,timeout,GPUS\n0,1,1,1,1", "two columns named gpus"],
  [HEAD, "there are no jobs"],
  [`${HEAD}\n0,1,9,1`, 't.csv:3: gpus: expected a whole number from 0 to 8, not "9"'],
  [`${HEAD}0,-1,1,1`, 't.csv:2: seconds: expected a number of seconds, not "-1"'],
  [`${HEAD}0,"1,000",1,1`, 'not "1,000"'],
  [`${HEAD}0,1,1`, "timeout: expected a number of seconds above 0, not an empty cell"],
  [`${HEAD}0,1,5,1,3`, "t.csv:2: this line has 5 values, but there are 4 columns"],
  [`${HEAD}0, "1,1,1\n`, "t.csv:2: a quote is not closed"],
])("refuses %j", async (content, message) => {
  await expect(read(content)).rejects.toThrow(message);
});
