import { createHash } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync } from "node:fs";
import { opendir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { HOME_FORMAT } from "../home.ts";
import { codeOf } from "../service-error.ts";
import type { Job, Plan, Progress } from "./job.ts";

const RECORD = "job.jsonl";

/**
 * A folder for each job, which moves from `live` to `ended`, so that start-up reads only live jobs. Its record is a
 * line with the plan and then one for each change. Appending is cheaper than replacing, and a torn line does no harm.
 */
export class JobFiles {
  private readonly live: string;
  private readonly ended: string;

  constructor(folder: string) {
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
    mkdirSync(this.liveFolder(plan.id));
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
    renameSync(this.liveFolder(id), join(this.ended, id));
  }

  discard(id: string): void {
    rmSync(this.liveFolder(id), { recursive: true, force: true });
  }

  read(id: string): Job | undefined {
    const folder = this.folderOf(id);
    if (!folder) return undefined;
    let text: string;
    try {
      text = readFileSync(join(folder, RECORD), "utf8");
    } catch (error) {
      if (codeOf(error) === "ENOENT") return undefined;
      throw error;
    }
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
    appendFileSync(join(this.liveFolder(id), RECORD), `\n${JSON.stringify(change)}`);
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
