import type { Item, KeyRange } from "./store.ts";

interface ItemPage {
  items: Item[];
  next?: string;
}

type ReadRange = (range: KeyRange) => Promise<ItemPage>;

interface Source extends ItemPage {
  read: ReadRange;
  /** How many of its items are on the merged page. */
  given: number;
  /** The store ended its page by size and not by count. */
  isCutShort: boolean;
}

/**
 * One page of several partitions that share no sort key, as if they were one. Each is asked for little more than its
 * share of the limit, and again only if it runs out.
 */
export async function mergeRanges(partitions: ReadRange[], range: KeyRange): Promise<ItemPage> {
  const { limit = Infinity, reverse = false } = range;
  const fetch = async (read: ReadRange, after: string | undefined, share: number, wanted: number) => {
    // Ids fall unevenly once some are deleted, and a few items too many cost less than another call.
    const asked = Math.min(wanted, Math.ceil(wanted * share + Math.sqrt(wanted) / 2));
    const { items, next } = await read({ ...range, after, limit: asked === Infinity ? undefined : asked });
    return { items, next, isCutShort: items.length < asked };
  };
  const sources: Source[] = await Promise.all(
    partitions.map(async (read) => ({
      read,
      given: 0,
      ...(await fetch(read, range.after, 1 / partitions.length, limit)),
    })),
  );

  const items: Item[] = [];
  while (items.length < limit) {
    // What this one holds next may come before all that the others have shown.
    const dry = sources.find((source) => source.items.length === 0 && source.next !== undefined);
    if (dry?.isCutShort && items.length > 0) break;
    if (dry) {
      Object.assign(dry, await fetch(dry.read, dry.next, (dry.given + 1) / (items.length + 1), limit - items.length));
      continue;
    }
    const source = firstOf(sources, reverse);
    const item = source?.items.shift();
    if (!source || !item) return { items };
    source.given++;
    items.push(item);
  }
  return { items, next: items.at(-1)?.key.sk };
}

/** The source whose next item comes first. */
function firstOf(sources: Source[], reverse: boolean): Source | undefined {
  let first: { source: Source; sk: string } | undefined;
  for (const source of sources) {
    const sk = source.items[0]?.key.sk;
    if (sk !== undefined && (!first || (reverse ? sk > first.sk : sk < first.sk))) first = { source, sk };
  }
  return first?.source;
}
