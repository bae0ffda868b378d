import { closeSync, fdatasync, openSync, writeSync } from "node:fs";
import { promisify } from "node:util";
import { syncPath } from "../durable.ts";
import { serviceError } from "../service-error.ts";
import { Database } from "./database.ts";
import { type Head, witnessText, writeHead } from "./head.ts";
import type { Layout } from "./layout.ts";
import { Rows } from "./rows.ts";
import { causeOf, Damage } from "./trouble.ts";

/** How long a write that nobody waits for stays uncommitted. */
const LINGER_MILLISECONDS = 100;

const sync = promisify(fdatasync);

/**
 * Group commit. Writes join one open transaction, and are read back at once. Whoever is about to tell the world awaits
 * `synced`, so a crash loses only a tail of writes that nobody has heard of, which is the same as an earlier crash.
 */
export class Commits {
  /** Why writes are refused. It stays, because handlers may have acted on writes that were then rolled back. */
  failure: string | undefined;
  private readonly database: Database;
  private readonly rows: Rows;
  private readonly descriptors: { log: number; witness: number };
  /** Set while a transaction is open. */
  private linger?: NodeJS.Timeout;
  private hasDrawn = false;
  private current: Promise<void> = Promise.resolve();
  private next?: Promise<void>;
  private closed = false;

  constructor(
    private readonly layout: Layout,
    private readonly head: Head,
    private readonly onFailure: (failure: string) => void,
  ) {
    this.database = new Database(layout.database, "rw");
    this.rows = new Rows(this.database);
    try {
      // FULL differs from NORMAL by one sync of the log at each commit. `commit` makes it, off the event loop.
      this.database.exec(`PRAGMA store.journal_mode = WAL; PRAGMA store.synchronous = NORMAL;
        PRAGMA store.journal_size_limit = ${16 * 1024 ** 2}; PRAGMA checkpoint_fullfsync = ON;
        BEGIN IMMEDIATE; COMMIT`);
      syncPath(layout.store);
      this.descriptors = { log: openSync(`${layout.database}-wal`, "r+"), witness: openSync(layout.witness, "r+") };
    } catch (error) {
      this.database.close();
      throw error;
    }
  }

  read<T>(work: (rows: Rows) => T): T {
    if (this.closed) throw new Error("the scheduler is stopping");
    try {
      return work(this.rows);
    } catch (error) {
      throw error instanceof Damage || /malformed/.test(String(error)) ? this.fail(error) : error;
    }
  }

  write<T>(work: (rows: Rows) => T): T {
    if (this.closed) throw new Error("the scheduler is stopping");
    if (this.failure) throw this.fail();
    try {
      if (!this.linger) {
        this.database.exec("BEGIN IMMEDIATE");
        this.linger = setTimeout(() => this.synced().catch(() => undefined), LINGER_MILLISECONDS);
      }
      return work(this.rows);
    } catch (error) {
      throw this.fail(error);
    }
  }

  draw(counter: string): number {
    return this.write(() => {
      this.hasDrawn = true;
      this.head.drawn[counter] = (this.head.drawn[counter] ?? 0) + 1;
      return this.head.drawn[counter];
    });
  }

  get isWritable(): boolean {
    return !this.closed && !this.failure;
  }

  /** Resolves once every write so far is on disk. All who ask during one sync share the next. */
  synced(): Promise<void> {
    if (this.failure) return Promise.reject(this.fail());
    if (!this.linger) return this.current;
    this.next ??= this.current.then(() => {
      this.next = undefined;
      this.current = this.commit();
      return this.current;
    });
    return this.next;
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    await Promise.allSettled([this.synced(), this.current]);
    for (const descriptor of Object.values(this.descriptors)) closeSync(descriptor);
    this.database.close();
  }

  private async commit(): Promise<void> {
    if (this.failure) throw this.fail();
    const { hasDrawn, descriptors } = this;
    const head = { ...this.head, commits: this.head.commits + 1, drawn: { ...this.head.drawn } };
    clearTimeout(this.linger);
    this.linger = undefined;
    this.hasDrawn = false;
    try {
      writeHead(this.rows, head);
      this.database.exec("COMMIT");
      // The witness may be ahead in its ids, which only leaves a gap, but never in its commits.
      if (hasDrawn) writeSync(descriptors.witness, witnessText(this.head), 0);
      await Promise.all([sync(descriptors.log), hasDrawn && sync(descriptors.witness)]);
      writeSync(descriptors.witness, witnessText(head), 0);
      this.head.commits = head.commits;
    } catch (error) {
      throw this.fail(error);
    }
  }

  private fail(error?: unknown): Error {
    if (!this.failure) {
      const mend = "Mend that and restart `slotwise serve`; jobs keep running.";
      this.failure = `cannot write to ${this.layout.store}: ${causeOf(error)}. ${mend}`;
      clearTimeout(this.linger);
      this.onFailure(this.failure);
      this.database.rollBack();
    }
    return serviceError("StorageFailure", this.failure);
  }
}
