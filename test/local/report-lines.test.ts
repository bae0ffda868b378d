import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { markedLines } from "../../local/batch/report-lines.ts";
import { temporaryFolder } from "../support/local.ts";

function reader() {
  const file = join(temporaryFolder(), "log");
  let offset = 0;
  const read = (ended = false) => {
    const messages: string[] = [];
    for (let isLast = false; !isLast; ) {
      const page = markedLines({ file, ended }, offset);
      messages.push(...page.events.map(({ message }) => message));
      ({ next: offset, isLast } = page);
    }
    return messages;
  };
  return { file, read };
}

it("gives each report once and whole, wherever the writes are cut", () => {
  const { file, read } = reader();
  const found = [...Buffer.from('é\n@slotwise {"é": 1}\r\n\r 5%|█|@slotwise {}\nplain\n@slotwise last')].flatMap(
    (byte) => {
      appendFileSync(file, Buffer.of(byte));
      return read();
    },
  );
  expect([...found, ...read(true)]).toEqual(['@slotwise {"é": 1}', "\r 5%|█|@slotwise {}", "@slotwise last"]);
});

it("finds a report on either side of a page's edge, and does not wait for the end of an endless one", () => {
  for (let shift = -12; shift <= 2; shift++) {
    const { file, read } = reader();
    writeFileSync(file, `${"x".repeat(512 * 1024 + shift)}\n@slotwise {}\n@slotwise ${"y".repeat(20_000)}`);
    expect(read().map(({ length }) => length)).toEqual([12, 16 * 1024 + 10]);
  }
});
