import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { opendir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { replaceDurably } from "../durable.ts";
import { HOME_FORMAT } from "../home-format.ts";
import { readIfThere } from "../spared-folder.ts";
import { NO_SPARES, type Spares } from "../tables/spares.ts";
import type { Job, Plan, Progress } from "./job.ts";

const RECORD = "job.jsonl";

/**
 * A folder for each job, which moves from `live` to `ended`, so that start-up reads only live jobs. Its record is a
 * line with the plan and then one for each change. Appending is cheaper than replacing, and a torn line does no harm.
 * The record has a spare copy in the store until the job's end is known there. It is the copy that is synced.
 */
export class JobFiles {
  private readonly live: string;
  private readonly ended: string;
  private readonly copies: Map<string, string>;

  constructor(
    folder: string,
    private readonly spares: Spares = NO_SPARES,
  ) {
    this.copies = spares.all();
    this.live = join(folder, "live");
    this.ended = join(folder, "ended");
    for (const part of [this.live, this.ended]) mkdirSync(part, { recursive: true, mode: 0o700 });
  }

  /** Ids come from names, so that a name can be looked up without an index. Names ignore case. */
  idsNamed(name: string): { taken: string[]; free: string } {
    const stem = createHash("sha256").update(name.toLowerCase()).digest("hex").slice(0, 24);
    const taken: string[] = [];
    while (this.folderOf(`${stem}-${taken.length}`)) taken.push(`${stem}-${taken.length}`);
    return { taken, free: `${stem}-${taken.length}` };
  }

  liveIds(): string[] {
    return readdirSync(this.live).filter(isJobId);
  }

  endedIds(): string[] {
    return readdirSync(this.ended).filter(isJobId);
  }

  liveFolder(id: string): string {
    return join(this.live, id);
  }

  folderOf(id: string): string | undefined {
    return isJobId(id) ? [join(this.live, id), join(this.ended, id)].find(existsSync) : undefined;
  }

  create({ plan, progress }: Job): void {
    mkdirSync(this.liveFolder(plan.id), { recursive: true });
    try {
      this.append(plan.id, { format: HOME_FORMAT, plan, progress });
    } catch (error) {
      this.discard(plan.id);
      throw error;
    }
  }

  save({ plan, progress }: Job): void {
    this.append(plan.id, { progress });
  }

  /** After this no wrapper can claim the job, however late it starts. */
  archive(id: string): void {
    mkdirSync(this.ended, { recursive: true, mode: 0o700 });
    renameSync(this.liveFolder(id), join(this.ended, id));
  }

  discard(id: string): void {
    rmSync(this.liveFolder(id), { recursive: true, force: true });
    this.dropSpare(id);
  }

  sparedIds(): string[] {
    return [...this.copies.keys()];
  }

  /** Copies a live job's record as it stands. */
  keepSpare(id: string, text = readIfThere(join(this.liveFolder(id), RECORD)) ?? ""): void {
    this.copies.set(id, text);
    this.spares.keep(id, text);
  }

  dropSpare(id: string): void {
    if (this.copies.delete(id)) this.spares.drop(id);
  }

  /** Puts back a record that lacks any of its copy, and says whether it had to. One that is ahead of its copy is sound. */
  mend(id: string): boolean {
    const copy = this.copies.get(id);
    const folder = this.folderOf(id) ?? this.liveFolder(id);
    if (copy === undefined || readIfThere(join(folder, RECORD))?.startsWith(copy)) return false;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    replaceDurably(join(folder, RECORD), copy);
    return true;
  }

  read(id: string): Job | undefined {
    const folder = this.folderOf(id);
    const text = folder && readIfThere(join(folder, RECORD));
    if (!text) return undefined;
    const { plan, progress }: { plan?: Plan; progress?: Progress } = Object.assign(
      {},
      ...text.split("\n").map(parseLine),
    );
    return plan && progress && { plan, progress };
  }

  /** Removes the records and logs of jobs that ended before the given time. */
  async expire(before: number): Promise<void> {
    for await (const { name } of await opendir(this.ended)) {
      const folder = join(this.ended, name);
      const record = await stat(join(folder, RECORD)).catch(() => undefined);
      if ((record?.mtimeMs ?? 0) < before) await rm(folder, { recursive: true, force: true });
    }
  }

  private append(id: string, change: object): void {
    const line = `\n${JSON.stringify(change)}`;
    appendFileSync(join(this.liveFolder(id), RECORD), line);
    this.keepSpare(id, (this.copies.get(id) ?? "") + line);
  }
}

function isJobId(id: string): boolean {
  return /^[0-9a-f]{24}-\d{1,9}$/.test(id);
}

function parseLine(line: string): object | undefined {
  try {
    return line ? JSON.parse(line) : undefined;
  } catch {
    return undefined;
  }
}
