import type { EntryView, RunView, SetDetail } from "../shared/contract/api/views.ts";
import { bounds } from "../shared/contract/bounds.ts";
import type { ChangeRequest } from "../shared/contract/schema/change.ts";
import type { GitState } from "../shared/contract/schema/git.ts";
import type { SpecInput } from "../shared/contract/schema/spec.ts";
import { isEnded } from "../shared/contract/schema/status.ts";
import type { Call, Input } from "./call.ts";
import type { FinishChange } from "./changes.ts";
import { type LogOptions, readLogs } from "./logs.ts";
import { pages } from "./pages.ts";
import type { NewPoller, PollOptions } from "./polling.ts";

export type RunFilter = Omit<Input<"listRuns">["query"], "cursor">;

/** One id, or the runs that match everything given. */
export type RunSelection =
  string | Pick<Input<"changeRuns">["body"], "ids" | "group" | "status" | "user" | "mine" | "project">;

export interface WaitOptions extends PollOptions {
  /** Called with each answer, the last one too. */
  onProgress?: (entry: EntryView) => void;
}

export function runMethods(call: Call, newPoller: NewPoller, finish: FinishChange) {
  /** Every run that matches, newest submission first, fetched a page at a time. `limit` is the size of a page. */
  async function* iterate(filter: RunFilter = {}, from?: string): AsyncGenerator<EntryView> {
    const fetchPage = (cursor?: string) => call("listRuns", { query: { limit: bounds.pageSize, ...filter, cursor } });
    for await (const page of pages(fetchPage, from)) yield* page.runs;
  }

  function change(
    action: Exclude<ChangeRequest["action"], "clean">,
    selection: RunSelection,
    { force, fresh }: Input<"rerunRun">["body"] = {},
  ) {
    if (typeof selection !== "string")
      return call("changeRuns", { body: { ...selection, action, force, fresh } }).then(finish);
    const params = { id: selection };
    if (action === "rerun") return call("rerunRun", { params, body: { force, fresh } }).then(finish);
    return call(`${action}Run`, { params }).then(finish);
  }

  return {
    /** Submits a run, a sweep or a pipeline. The same `key` never submits twice. `git` is kept with its attempts. */
    submit: (spec: SpecInput, { key, git }: { key?: string; git?: GitState } = {}) =>
      call("submitRun", { body: spec, query: git, key }),
    /** Checks a spec as `submit` would, and submits nothing. */
    preview: (spec: SpecInput) => call("previewRun", { body: spec }),
    iterate,

    /** The runs that match, newest submission first: all of them, or the first `limit`. */
    async list({ limit, ...filter }: Omit<RunFilter, "limit"> & { limit?: number } = {}): Promise<EntryView[]> {
      const found: EntryView[] = [];
      for await (const entry of iterate({ ...filter, limit: Math.min(limit ?? Infinity, bounds.pageSize) })) {
        if (found.push(entry) === limit) break;
      }
      return found;
    },

    /** A run, or a sweep or pipeline with all of its runs. `fold` leaves those out. `attempt` is sure to have its `spec`. */
    async get(id: string, options: { fold?: boolean; attempt?: number } = {}): Promise<RunView | SetDetail> {
      const found = await call("getRun", { params: { id }, query: options });
      if (found.kind === "run") return found;
      const { cursor, ...set } = found;
      if (cursor) for await (const run of iterate({ id }, cursor)) if (run.kind === "run") set.runs?.push(run);
      return set;
    },

    /** Resolves when the run, sweep or pipeline has ended, however it ended. */
    async wait(id: string, options: WaitOptions = {}): Promise<EntryView> {
      const poller = newPoller(options);
      for (;;) {
        const entry = await poller.ask(() => call("getRun", { params: { id }, query: { fold: true } }));
        options.onProgress?.(entry);
        if (isEnded(entry.status)) return entry;
        await poller.rest();
      }
    },

    logs: (id: string, options: LogOptions = {}) => readLogs(call, newPoller(options), id, options),
    why: (id: string) => call("explainRun", { params: { id } }),
    /** A spec for `submit` that repeats it, with the same parameters, seeds and draws. */
    spec: (id: string) => call("getRunSpec", { params: { id } }).then(({ spec }) => spec),
    edit: (id: string, edit: Input<"editRun">["body"]) => call("editRun", { params: { id }, body: edit }).then(finish),
    cancel: (selection: RunSelection) => change("cancel", selection),
    hold: (selection: RunSelection) => change("hold", selection),
    release: (selection: RunSelection) => change("release", selection),
    /** Stops runs that are starting or running, and queues them again. No retry is spent. */
    requeue: (selection: RunSelection) => change("requeue", selection),
    /** `fresh` sets each old output folder aside first. */
    rerun: (selection: RunSelection, options: { force?: boolean; fresh?: boolean } = {}) =>
      change("rerun", selection, options),
    /** Removes ended runs. */
    clean: (selection: Omit<Input<"changeRuns">["body"], "action" | "force" | "fresh"> = {}) =>
      call("changeRuns", { body: { ...selection, action: "clean" } }).then(finish),
  };
}
