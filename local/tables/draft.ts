import { randomUUID } from "node:crypto";
import { mkdirSync, rmSync } from "node:fs";
import { renameDurably, replaceDurably, syncPath } from "../durable.ts";
import { withDatabase } from "./database.ts";
import { type Head, highestDrawn, readWitness, witnessText, writeHead } from "./head.ts";
import { databaseIn, type Layout } from "./layout.ts";
import { Rows, SCHEMA } from "./rows.ts";
import { Damage } from "./trouble.ts";
import { verify } from "./verify.ts";

// A store is made, migrated or restored beside its place, and renamed once it is whole. So a kill leaves only a draft.

/** Clears away what an earlier try left, and gives the path for the draft's database. */
export function beginDraft({ draft }: Layout): string {
  rmSync(draft, { recursive: true, force: true });
  mkdirSync(draft, { mode: 0o700 });
  return databaseIn(draft);
}

/** Makes a draft with what `fill` puts in it, and reads it all back. */
export function draftStore(layout: Layout, fill?: (rows: Rows) => { items: number; drawn: Head["drawn"] }): Head {
  const file = beginDraft(layout);
  const written = withDatabase(file, "rwc", (database) => {
    database.exec(`PRAGMA store.journal_mode = MEMORY; PRAGMA store.synchronous = OFF; BEGIN; ${SCHEMA}`);
    const rows = new Rows(database);
    const { items = 0, drawn = {} } = fill?.(rows) ?? {};
    writeHead(rows, {
      lineage: randomUUID(),
      commits: 0,
      drawn: highestDrawn(drawn, readWitness(layout.witness)?.drawn ?? {}),
    });
    database.exec("COMMIT; PRAGMA store.journal_mode = WAL");
    return items;
  });
  const { head, items } = verify(file);
  if (items !== written) throw new Damage(file, `it has ${items} of the ${written} items that were written to it`);
  return head;
}

export function installDraft(layout: Layout, head: Head): void {
  syncPath(databaseIn(layout.draft));
  syncPath(layout.draft);
  replaceDurably(layout.witness, witnessText(head));
  renameDurably(layout.draft, layout.store);
}
