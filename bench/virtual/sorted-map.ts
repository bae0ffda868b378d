/** Few enough to insert into cheaply, and enough that a million keys are a few thousand blocks. */
const MOST_IN_BLOCK = 512;

interface Block {
  keys: string[];
  values: string[];
}

/** Strings by key, in order, as a list of sorted blocks. */
export class SortedMap {
  /** None is empty. */
  private readonly blocks: Block[] = [];

  get(key: string): string | undefined {
    const { block, at } = this.seek(key);
    return block?.keys[at] === key ? block.values[at] : undefined;
  }

  set(key: string, value: string): void {
    const { block, index, at } = this.seek(key);
    if (!block) this.blocks.push({ keys: [key], values: [value] });
    else if (block.keys[at] === key) block.values[at] = value;
    else {
      block.keys.splice(at, 0, key);
      block.values.splice(at, 0, value);
      if (block.keys.length <= MOST_IN_BLOCK) return;
      const half = MOST_IN_BLOCK / 2;
      this.blocks.splice(index + 1, 0, { keys: block.keys.splice(half), values: block.values.splice(half) });
    }
  }

  delete(key: string): void {
    const { block, index, at } = this.seek(key);
    if (block?.keys[at] !== key) return;
    block.keys.splice(at, 1);
    block.values.splice(at, 1);
    if (block.keys.length === 0) this.blocks.splice(index, 1);
  }

  /** Forward from the first key that is not below this one, or backward from the last that is. */
  *from(key: string, forward: boolean): Generator<[key: string, value: string]> {
    const step = forward ? 1 : -1;
    let { block, index, at } = this.seek(key);
    if (!forward) at--;
    while (block) {
      for (; at >= 0 && at < block.keys.length; at += step) yield [block.keys[at] ?? "", block.values[at] ?? ""];
      index += step;
      block = this.blocks[index];
      at = forward ? 0 : (block?.keys.length ?? 0) - 1;
    }
  }

  /** Where the key is, or belongs. */
  private seek(key: string): { block?: Block; index: number; at: number } {
    const index = firstNotBelow(this.blocks.length - 1, (each) => this.blocks[each]?.keys.at(-1), key);
    const block = this.blocks[index];
    return { block, index, at: firstNotBelow(block?.keys.length ?? 0, (each) => block?.keys[each], key) };
  }
}

function firstNotBelow(length: number, keyAt: (index: number) => string | undefined, key: string): number {
  let [low, high] = [0, length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((keyAt(middle) ?? "") < key) low = middle + 1;
    else high = middle;
  }
  return low;
}
