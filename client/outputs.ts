import type { OutputEntry } from "../shared/contract/api/output-routes.ts";
import type { Call } from "./call.ts";
import type { Download, DownloadOptions } from "./download/copy.ts";
import { pages } from "./pages.ts";

export function outputMethods(call: Call) {
  /** All that is in the output folder of a run, sweep or pipeline. */
  async function list(id: string, { beforeAttempt, party }: Pick<DownloadOptions, "beforeAttempt" | "party"> = {}) {
    const entries: OutputEntry[] = [];
    const fetchPage = (cursor?: string) =>
      call("listOutputs", { params: { id }, query: { cursor, beforeAttempt, party } });
    for await (const page of pages(fetchPage)) entries.push(...page.entries);
    return entries;
  }

  return {
    list,
    /** Copies that folder into `folder`, and writes nothing outside it. Files that are there already are not sent again. */
    async get(id: string, folder: string, options: DownloadOptions = {}): Promise<Download> {
      const { beforeAttempt, party, onProgress } = options;
      const [entries, { copyOutputs }] = await Promise.all([list(id, options), import("./download/copy.ts")]);
      const read = (path: string, offset: number) =>
        call("readOutput", { params: { id }, query: { path, offset, beforeAttempt, party } });
      return copyOutputs(entries, read, folder, onProgress);
    },
  };
}
