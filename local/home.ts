import { accessSync, chmodSync, constants, existsSync, readdirSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { Refusal } from "../shared/contract/errors.ts";
import { renameDurably, replaceDurably, syncPath } from "./durable.ts";
import { checkFormat, HOME_FORMAT, markFormat, readJson } from "./home-format.ts";
import { makeFolder } from "./make-folder.ts";
import { Commits } from "./tables/commits.ts";
import { draftStore, installDraft } from "./tables/draft.ts";
import { draftFromLevelDb } from "./tables/format-1/migrate.ts";
import { type Head, highestDrawn, readWitness } from "./tables/head.ts";
import { type Layout, layoutOf } from "./tables/layout.ts";
import { tryLock } from "./tables/lock.ts";
import { Damage, refusalOf } from "./tables/trouble.ts";
import { checkPresent, verify } from "./tables/verify.ts";

export interface ServerFile {
  url: string;
  token: string;
  pid: number;
}

export interface Home {
  commits: Commits;
  close(): Promise<void>;
}

/** Locks the home folder, and opens its store once that is made, migrated or verified. */
export async function openHome(home: string, onFailure: (failure: string) => void = () => undefined): Promise<Home> {
  const layout = layoutOf(home);
  const unlock = lockHome(layout);
  try {
    const commits = new Commits(layout, prepareStore(layout), onFailure);
    return { commits, close: () => commits.close().finally(unlock) };
  } catch (error) {
    unlock();
    if (!(error instanceof Damage)) throw refusalOf(home, error);
    const wayBack = error.message.startsWith(layout.levelDb)
      ? `Put back a copy of ${layout.levelDb}, from which the migration starts again`
      : "Put back the latest backup with `slotwise restore FILE`";
    const without = 'Without one, see "Damage" in the manual\'s docs/storage.md.';
    throw new Refusal(`${error.message}. Nothing was deleted. ${wayBack}. ${without}`);
  }
}

/** Makes the folder if need be. Until the release, no scheduler can use it, not even one of format 1. */
export function lockHome({ home, lock, levelDb, store, database }: Layout): () => void {
  const held: (() => void)[] = [];
  const unlock = (): void => {
    for (const release of held.splice(0)) release();
  };
  try {
    makeFolder(home, 0o700);
    checkFormat(home);
    // SQLite would quietly open these for reading only.
    for (const path of [home, lock, store, database].filter(existsSync)) accessSync(path, constants.W_OK);
    // A folder that holds other things may be shared, so it keeps its mode. What goes into it is private anyway.
    if (readdirSync(home).every((name) => name === "serve.log")) {
      chmodSync(home, 0o700);
      syncPath(home);
      if (canRead(dirname(home))) syncPath(dirname(home));
    }
    const take = (file: string): void => void held.push(tryLock(file) ?? refuseSecond(home));
    take(lock);
    if (existsSync(levelDb)) take(join(levelDb, "LOCK"));
    return unlock;
  } catch (error) {
    unlock();
    throw refusalOf(home, error);
  }
}

export function writeServerFile(home: string, server: ServerFile): void {
  try {
    replaceDurably(join(home, "server.json"), `${JSON.stringify({ ...server, format: HOME_FORMAT })}\n`);
  } catch (error) {
    throw refusalOf(home, error);
  }
}

/** Leaves a successor's file alone. */
export function removeServerFile(home: string, token: string): void {
  const file = join(home, "server.json");
  if (readJson<ServerFile>(file)?.token === token) rmSync(file, { force: true });
}

/** Each step can be repeated, so a kill between any two is safe. */
function prepareStore(layout: Layout): Head {
  const { home, store, database, levelDb, migratedLevelDb } = layout;
  const format = checkFormat(home);
  if (!existsSync(store) && existsSync(levelDb)) {
    const head = draftFromLevelDb(layout);
    // Before the store counts, or the old release could go on writing to tables that nobody reads again.
    markFormat(home);
    installDraft(layout, head);
  } else if (!existsSync(store)) {
    const wasUsed = format !== undefined || (readWitness(layout.witness)?.commits ?? 0) > 0;
    if (wasUsed) throw new Damage(format === 1 ? levelDb : store, "it is missing");
    installDraft(layout, draftStore(layout));
  }
  checkPresent(database);
  checkPresent(layout.witness);
  const witness = readWitness(layout.witness);
  if (!witness) throw new Damage(layout.witness, "it fails its checksum");
  const { head } = verify(database, witness);
  markFormat(home);
  if (existsSync(levelDb) && !existsSync(migratedLevelDb)) renameDurably(levelDb, migratedLevelDb);
  return { ...head, drawn: highestDrawn(head.drawn, witness.drawn) };
}

function refuseSecond(home: string): never {
  const other = readJson<ServerFile>(join(home, "server.json"));
  const who = other ? ` (pid ${other.pid}, ${other.url})` : "";
  const advice = "Stop it with `slotwise stop`, or set SLOTWISE_HOME to another folder.";
  throw new Refusal(`a scheduler is already running in ${home}${who}. ${advice}`, "conflict");
}

function canRead(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
