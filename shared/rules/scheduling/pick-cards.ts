import type { Wishes } from "./snapshot.ts";

/**
 * A different free card for each wish, the best first, such that `accepts` agrees. It must refuse every superset of what
 * it refuses, and tell cards apart only by which of the lists in `alike` hold them.
 */
export function pickCards(
  wishes: Wishes,
  free: ReadonlySet<number>,
  accepts: (cards: number[]) => boolean = () => true,
  alike: Wishes = [],
): number[] | undefined {
  const open = wishes.map((wish) => wish.filter((card) => free.has(card)));
  const isScarce = (wish: number[]): boolean =>
    open.filter((other) => other.every((card) => wish.includes(card))).length > wish.length;
  if (open.some(isScarce)) return undefined;

  // Cards of one kind are interchangeable, so a dead end with some of them is a dead end with any.
  const lists = [...new Set([...wishes, ...alike])];
  const kindOf = (card: number): string => lists.map((list) => Number(list.includes(card))).join("");
  const deadEnds = new Set<string>();
  const extend = (picked: number[]): number[] | undefined => {
    const wish = open[picked.length];
    if (!wish) return picked;
    for (const card of wish.filter((each) => !picked.includes(each))) {
      const next = [...picked, card];
      const kinds = next.map(kindOf).sort().join();
      const found = !deadEnds.has(kinds) && accepts(next) && extend(next);
      if (found) return found;
      deadEnds.add(kinds);
    }
    return undefined;
  };
  return accepts([]) ? extend([]) : undefined;
}
