/** A part of a card that CUDA treats as a GPU. */
interface Slice {
  /** The index of its card. */
  parent: number;
  uuid: string;
  /** Nominal MiB. */
  memory: number;
  /** Its share of the card's compute, such as `3g`. */
  profile: string;
}

/** Reads `nvidia-smi -L`, which has lines like `MIG 3g.40gb  Device  0: (UUID: MIG-…)` under each card's. */
export function slicesIn(listing: string): Slice[] {
  const slices: Slice[] = [];
  let parent = 0;
  for (const line of listing.split("\n")) {
    parent = Number(/^GPU (\d+):/.exec(line)?.[1] ?? parent);
    const [, part, whole, gigabytes, uuid] = /MIG (?:(\d+)c\.)?(\d+)g\.(\d+)gb.*UUID: (MIG-[^)]+)/.exec(line) ?? [];
    if (!uuid) continue;
    // The compute instances of one slice, such as 1c.3g.20gb, share its memory.
    const memory = Math.floor((Number(gigabytes) * Number(part ?? whole)) / Number(whole)) || 1;
    slices.push({ parent, uuid, memory: memory * 1024, profile: part ? `${part}c ${whole}g` : `${whole}g` });
  }
  return slices;
}
