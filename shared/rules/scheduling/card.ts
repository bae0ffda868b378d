/** One GPU of the machine that jobs run on. */
export interface Card {
  /** As `nvidia-smi` numbers it. MIG slices are numbered on from the last card. */
  index: number;
  /** Nominal MiB. */
  memory: number;
  type?: string;
  uuid?: string;
}

/** Whether one entry of `CUDA_VISIBLE_DEVICES` means this card. CUDA accepts the start of a UUID. */
export function namesCard(device: string, card: Card): boolean {
  const name = device.trim();
  return name === String(card.index) || (/^(GPU|MIG)-./.test(name) && (card.uuid?.startsWith(name) ?? false));
}

export interface CardState extends Card {
  /** Other programs use so much of it that it is left alone. */
  isAvoided?: boolean;
  /** A run whose job holds it, or waits for it, without having been granted it: one that format 1 started, say. */
  takenBy?: string;
}

/** What `nvidia-smi` sees on a card. Sizes are MiB. */
export interface CardReading {
  usedMemory: number;
  utilization?: number;
  foreignMemory: number;
}
