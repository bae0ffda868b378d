import { chmodSync, copyFileSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { Refusal } from "../../shared/contract/errors.ts";
import { COUNTERS } from "../../shared/ports/keys.ts";
import { FORMAT } from "../../shared/ports/store.ts";
import { renameDurably } from "../durable.ts";
import { lockHome } from "../home.ts";
import { markFormat } from "../home-format.ts";
import { isDatabase } from "./backup.ts";
import { withDatabase } from "./database.ts";
import { beginDraft, installDraft } from "./draft.ts";
import { type Head, highestDrawn, readWitness, writeHead } from "./head.ts";
import { type Layout, layoutOf } from "./layout.ts";
import { Rows } from "./rows.ts";
import { Damage, refusalOf } from "./trouble.ts";
import { verify } from "./verify.ts";

/** Where nothing records the ids that were given out after a backup, this many are left out. */
const UNKNOWN_IDS = 1_000_000;

export interface Restored {
  items: number;
  nextRunId: string;
  /** The folder that has what was there before. */
  replaced: string | null;
}

/** Puts a backup in the store's place, and deletes nothing. After a kill, it can be run again. */
export function restore(home: string, file: string): Restored {
  if (!existsSync(file)) throw new Refusal(`${file}: no such file.`);
  const layout = layoutOf(home);
  const unlock = lockHome(layout);
  try {
    if (!isDatabase(file)) throw new Refusal(`${file} is not a backup that \`slotwise backup\` wrote.`);
    const draft = beginDraft(layout);
    copyFileSync(file, draft);
    chmodSync(draft, 0o600);
    const backup = verifyCopy(draft, file);
    const head = headAfter(backup.head, readWitness(layout.witness));
    withDatabase(draft, "rw", (database) => writeHead(new Rows(database), head));
    markFormat(home);
    const replaced = setAside(layout);
    installDraft(layout, head);
    return { items: backup.items, nextRunId: String((head.drawn.runs ?? 0) + 1), replaced };
  } catch (error) {
    throw refusalOf(home, error);
  } finally {
    rmSync(layout.draft, { recursive: true, force: true });
    unlock();
  }
}

function verifyCopy(copy: string, file: string): ReturnType<typeof verify> {
  try {
    const verified = verify(copy);
    const sql = "SELECT max(format) AS value FROM items";
    const format = Number(withDatabase(copy, "ro", (database) => database.value(sql)));
    if (format <= FORMAT) return verified;
    throw new Refusal(`${file} has format ${format}, and this release reads up to ${FORMAT}. Upgrade Slotwise.`);
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    throw new Refusal(`${error.message.replaceAll(copy, file)}. Nothing was restored.`);
  }
}

function headAfter(backup: Head, witness: Head | undefined): Head {
  const margin = witness?.lineage === backup.lineage ? 0 : UNKNOWN_IDS;
  const drawn = Object.fromEntries(COUNTERS.map((name) => [name, (backup.drawn[name] ?? 0) + margin]));
  const commits = Math.max(backup.commits, witness?.commits ?? 0) + 1;
  return { lineage: backup.lineage, commits, drawn: highestDrawn(drawn, witness?.drawn ?? {}) };
}

/** The timers go too: the backup has its own, and these may be of schedules that it lacks. */
function setAside({ home, store, levelDb, witness }: Layout): string | null {
  const present = [store, levelDb, join(home, "timers")].filter(existsSync);
  if (present.length === 0) return null;
  const folder = mkdtempSync(join(home, `replaced-${new Date().toISOString().slice(0, 10)}-`));
  if (existsSync(witness)) copyFileSync(witness, join(folder, basename(witness)));
  for (const path of present) renameDurably(path, join(folder, basename(path)));
  return folder;
}
