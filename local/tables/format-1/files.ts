import { lengthWithChecksum, Reader, unsnappy } from "./bytes.ts";

/** One write. Without a value, it is a delete. */
export interface Entry {
  key: string;
  sequence: number;
  value?: Buffer;
}

const BLOCK = 32_768;
const HEADER = 7;
const [WHOLE, FIRST, LAST] = [1, 2, 4];
const TABLE_MAGIC = "57fb808b247547db";

/** The records of a log or a manifest. A last one that a crash cut short was never acknowledged, and is left out. */
export function* recordsIn(file: Buffer): Generator<Buffer> {
  let parts: Buffer[] = [];
  for (let at = 0; at + HEADER <= file.length; ) {
    const room = BLOCK - (at % BLOCK);
    if (room < HEADER) {
      at += room;
      continue;
    }
    const [length, kind] = [file.readUInt16LE(at + 4), file.readUInt8(at + 6)];
    const checked = file.subarray(at + 6, at + HEADER + length);
    const good = lengthWithChecksum(checked, file.readUInt32LE(at));
    if (good !== length + 1) {
      // If a shorter record has the checksum, it is the length that has changed.
      if (checked.length <= length && HEADER + length <= room && good < 0) return;
      throw new Error(`the record at byte ${at} fails its checksum`);
    }
    parts = [...(kind === WHOLE || kind === FIRST ? [] : parts), checked.subarray(1)];
    if (kind === WHOLE || kind === LAST) yield Buffer.concat(parts);
    at += HEADER + length;
  }
}

export function* entriesInLog(file: Buffer): Generator<Entry> {
  for (const record of recordsIn(file)) {
    const batch = new Reader(record);
    const first = batch.fixed(8);
    for (let [index, count] = [0, batch.fixed(4)]; index < count; index++) {
      const isPut = batch.fixed(1) === 1;
      yield { key: batch.sized().toString(), sequence: first + index, value: isPut ? batch.sized() : undefined };
    }
  }
}

export function* entriesInTable(file: Buffer): Generator<Entry> {
  if (file.subarray(-8).toString("hex") !== TABLE_MAGIC) throw new Error("it does not end as a table does");
  const footer = new Reader(file.subarray(-48));
  // The first block holds only a filter.
  blockAt(file, footer);
  for (const [, handle] of pairsIn(blockAt(file, footer))) {
    for (const [key, value] of pairsIn(blockAt(file, new Reader(handle)))) {
      const trailer = new Reader(key.subarray(-8));
      const isPut = trailer.fixed(1) === 1;
      yield { key: key.subarray(0, -8).toString(), sequence: trailer.fixed(7), value: isPut ? value : undefined };
    }
  }
}

function blockAt(file: Buffer, handle: Reader): Buffer {
  const [at, length] = [handle.varint(), handle.varint()];
  if (lengthWithChecksum(file.subarray(at, at + length + 1), file.readUInt32LE(at + length + 1)) !== length + 1) {
    throw new Error(`the block at byte ${at} fails its checksum`);
  }
  const block = file.subarray(at, at + length);
  return file[at + length] === 1 ? unsnappy(block) : block;
}

function* pairsIn(block: Buffer): Generator<[key: Buffer, value: Buffer]> {
  const restarts = block.readUInt32LE(block.length - 4);
  const reader = new Reader(block.subarray(0, block.length - 4 * (restarts + 1)));
  for (let key = Buffer.alloc(0); !reader.isDone; ) {
    const [shared, own, length] = [reader.varint(), reader.varint(), reader.varint()];
    key = Buffer.concat([key.subarray(0, shared), reader.take(own)]);
    yield [key, reader.take(length)];
  }
}
