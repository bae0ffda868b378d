// LevelDB's encodings. Whatever does not fit them throws.

export class Reader {
  private at = 0;

  constructor(private readonly bytes: Buffer) {}

  get isDone(): boolean {
    return this.at >= this.bytes.length;
  }

  take(length: number): Buffer {
    if (this.at + length > this.bytes.length) throw new Error("a record is cut short");
    this.at += length;
    return this.bytes.subarray(this.at - length, this.at);
  }

  fixed(length: number): number {
    return this.take(length).reduceRight((sum, byte) => sum * 256 + byte, 0);
  }

  varint(): number {
    for (let [value, scale] = [0, 1]; ; scale *= 128) {
      const byte = this.fixed(1);
      value += (byte & 127) * scale;
      if (byte < 128) return value;
    }
  }

  sized(): Buffer {
    return this.take(this.varint());
  }
}

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** The length of the longest start of `bytes` that has this masked CRC-32C, or -1. */
export function lengthWithChecksum(bytes: Buffer, masked: number): number {
  const rotated = (masked - 0xa282ead8) >>> 0;
  const wanted = ~((rotated >>> 17) | (rotated << 15));
  let [crc, length] = [-1, -1];
  for (let index = 0; index < bytes.length; index++) {
    crc = (CRC_TABLE[(crc ^ (bytes[index] ?? 0)) & 255] ?? 0) ^ (crc >>> 8);
    if (crc === wanted) length = index + 1;
  }
  return length;
}

export function unsnappy(compressed: Buffer): Buffer {
  const reader = new Reader(compressed);
  const plain = Buffer.alloc(reader.varint());
  for (let at = 0; !reader.isDone; ) {
    const tag = reader.fixed(1);
    const [kind, size] = [tag & 3, tag >> 2];
    if (kind === 0) {
      at += reader.take((size < 60 ? size : reader.fixed(size - 59)) + 1).copy(plain, at);
      continue;
    }
    const back = kind === 1 ? (tag >> 5) * 256 + reader.fixed(1) : reader.fixed(kind === 2 ? 2 : 4);
    // Byte by byte, since a copy may overlap itself.
    for (const end = at + (kind === 1 ? (size & 7) + 4 : size + 1); at < end; at++) plain[at] = plain[at - back] ?? 0;
  }
  return plain;
}
