import { codeOf } from "../service-error.ts";
import { Database } from "./database.ts";

/**
 * Takes a lock that dies with the process, and gives the way to release it, or nothing if it is taken. Node has no
 * `fcntl`, so SQLite does it, and leaves the file empty. LevelDB's lock on a file and this one exclude each other.
 */
export function tryLock(file: string): (() => void) | undefined {
  let database: Database | undefined;
  try {
    // Waiting a moment lets one of several that start together win.
    database = new Database(file, "rwc", 100);
    database.exec("PRAGMA store.journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return database.close.bind(database);
  } catch (error) {
    database?.close();
    if (codeOf(error)?.startsWith("SQLITE_BUSY")) return undefined;
    throw error;
  }
}
