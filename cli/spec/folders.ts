import { createHash } from "node:crypto";
import { isAbsolute } from "node:path";
import { SlotwiseError } from "../../client/errors.ts";
import type { Client, Spec } from "../../client/index.ts";
import type { Declarations } from "../../shared/contract/schema/apply.ts";
import { mergeSpecs } from "../../shared/rules/spec/merge.ts";
import { absolutePath, typedPath } from "../absolute-path.ts";
import type { JobHost } from "../connect.ts";
import { invocation } from "../invocation.ts";
import { uploadShowingProgress } from "./upload.ts";

/**
 * The folders that specs name, which can be settled only once a spec is whole and valid: an `upload` has to be packed
 * and sent, and a relative `cwd` lies in the upload if there is one, or at the peer that `at` names.
 * Until then each has a stand-in that passes for it.
 */
export class Folders {
  private readonly waiting = new Map<string, { base: string; path: string }>();
  private readonly archives = new Map<string, string>();

  constructor(
    private readonly client: Client,
    private readonly options: { dryRun?: boolean } = {},
  ) {}

  standIn(base: string, path: string): string {
    const standIn = createHash("sha256").update(`${base}\0${path}`).digest("hex");
    this.waiting.set(standIn, { base, path });
    return standIn;
  }

  /** Replaces the stand-ins in a spec. `under` gives the spec that it will be laid over, by default its task's. */
  async settle(spec: Spec, under = () => this.taskSpec(spec.task)): Promise<void> {
    let base: Promise<Spec | undefined> | undefined;
    const has = async (field: "upload" | "at", step?: string): Promise<boolean> => {
      const isIn = (layer?: Spec) => Boolean(layer?.[field] ?? (step && layer?.steps?.[step]?.[field]));
      if (isIn(spec)) return true;
      base ??= under();
      return isIn(await base);
    };
    for (const [step, part] of [[undefined, spec] as const, ...Object.entries(spec.steps ?? {})]) {
      const upload = this.waiting.get(part.upload ?? "");
      if (upload) part.upload = await this.archiveOf(absolutePath(upload.path, upload.base));
      for (const job of [part, ...Object.values(part.parties ?? {})]) {
        const cwd = this.waiting.get(job.cwd ?? "");
        if (!cwd) continue;
        const staysAsTyped = (await has("at", step)) || (!/^~(\/|$)/.test(cwd.path) && (await has("upload", step)));
        job.cwd = staysAsTyped ? cwd.path : typedPath(cwd.path, cwd.base);
      }
    }
  }

  /** A schedule's `at` is a time, and names no peer. */
  async settleSchedule(schedule: Spec, under?: () => Promise<Spec | undefined>): Promise<void> {
    const { at: _, ...spec } = schedule;
    await this.settle(spec, under);
    Object.assign(schedule, spec);
  }

  /** A task that the file declares wins over a saved one of its name. */
  async settleDeclarations({ tasks = {}, schedules = {} }: Declarations): Promise<void> {
    const declared = new Map<string | undefined, () => Promise<Spec>>();
    const under = ({ task }: Spec) => declared.get(task) ?? (() => this.taskSpec(task));
    for (const [name, task] of Object.entries(tasks)) {
      const original = under(task);
      await this.settle(task, original);
      declared.set(name, async () => mergeSpecs(await original(), task));
    }
    for (const schedule of Object.values(schedules)) await this.settleSchedule(schedule, under(schedule));
  }

  /** The folder that was packed into an archive. */
  folderOf(archive: string): string | undefined {
    return [...this.archives].find(([, sha256]) => sha256 === archive)?.[0];
  }

  /**
   * The folders here that a settled spec's jobs get their code from, or none if one of them is not known. On AWS, a job
   * that gets nothing from this machine counts as coming from the current folder.
   */
  async sourcesOf(request: Spec, { hostProcesses, elsewhere }: JobHost): Promise<string[]> {
    const spec = mergeSpecs(await this.taskSpec(request.task), request);
    const sourceOf = ({ upload = spec.upload, cwd = spec.cwd, at = spec.at }: Spec): string | undefined => {
      if (upload !== undefined) return this.folderOf(upload);
      if (elsewhere || at) return undefined;
      if (hostProcesses) return cwd ?? spec.caller?.cwd;
      return cwd === undefined && request.task === undefined ? invocation().cwd : undefined;
    };
    const sources = Object.values<Spec>(spec.steps ?? { only: spec }).flatMap(({ upload, cwd, at, parties }) =>
      Object.values<Spec>(parties ?? { only: {} })
        // A remote party runs its host's own code.
        .filter((party) => !party.at)
        .map((party) => sourceOf({ upload, at, cwd: party.cwd ?? cwd })),
    );
    const known = sources.filter((folder) => folder !== undefined).filter(isAbsolute);
    return known.length === sources.length ? [...new Set(known)] : [];
  }

  /** An unknown task is left for the request itself to refuse, which says more. */
  private async taskSpec(task: string | undefined): Promise<Spec | undefined> {
    try {
      return task === undefined ? undefined : (await this.client.tasks.get(task)).spec;
    } catch (error) {
      if (error instanceof SlotwiseError && error.kind === "refused") return undefined;
      throw error;
    }
  }

  private async archiveOf(folder: string): Promise<string> {
    const sha256 = this.archives.get(folder) ?? (await uploadShowingProgress(this.client, folder, this.options));
    this.archives.set(folder, sha256);
    return sha256;
  }
}
