import { join } from "node:path";

export type Layout = ReturnType<typeof layoutOf>;

/** Where a home folder has its store. */
export function layoutOf(home: string) {
  return {
    home,
    lock: join(home, "lock"),
    witness: join(home, "witness.json"),
    store: join(home, "store"),
    database: databaseIn(join(home, "store")),
    /** A store that is being made. It counts only once it has been renamed. */
    draft: join(home, "store.new"),
    levelDb: join(home, "tables"),
    migratedLevelDb: join(home, "tables.format-1"),
  };
}

export function databaseIn(folder: string): string {
  return join(folder, "slotwise.db");
}
