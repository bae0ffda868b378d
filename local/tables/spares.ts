import type { Commits } from "./commits.ts";

/**
 * Spare copies, in the store, of the small files that recovery needs. They reach the disk in order with the items that
 * refer to them and at no further sync, are part of a backup, and mend a file that is lost or damaged.
 */
export interface Spares {
  all(): Map<string, string>;
  keep(name: string, text: string): void;
  drop(name: string): void;
}

export type SpareKind = "jobs" | "definitions" | "timers";

export const NO_SPARES: Spares = { all: () => new Map(), keep: () => undefined, drop: () => undefined };

export function sparesIn(commits: Commits, pk: SpareKind): Spares {
  // Jobs must still be followed and stopped when the store has failed, and then the file alone has the change.
  const change: (work: Parameters<Commits["write"]>[0]) => void = (work) => {
    try {
      commits.write(work);
    } catch (error) {
      if (commits.isWritable) throw error;
    }
  };
  return {
    all: () =>
      commits.read((rows) => new Map([...rows.range("home", pk)].map(({ key, data }) => [key.sk, JSON.parse(data)]))),
    keep: (sk, text) => change((rows) => rows.putValue("home", { pk, sk }, text)),
    drop: (sk) => change((rows) => rows.delete("home", { pk, sk })),
  };
}
