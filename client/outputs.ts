import type { OutputEntry } from "../shared/contract/api/output-routes.ts";
import type { Call } from "./call.ts";
import type { Download, DownloadOptions } from "./download/copy.ts";
import { SlotwiseError } from "./errors.ts";
import { pages } from "./pages.ts";

export function outputMethods(call: Call) {
  async function listAll(id: string, { beforeAttempt, party }: Pick<DownloadOptions, "beforeAttempt" | "party">) {
    const entries: OutputEntry[] = [];
    const unavailable: Download["failed"] = [];
    const fetchPage = (cursor?: string) =>
      call("listOutputs", { params: { id }, query: { cursor, beforeAttempt, party } });
    for await (const page of pages(fetchPage)) {
      entries.push(...page.entries);
      unavailable.push(...(page.unavailable ?? []));
    }
    return { entries, unavailable };
  }

  return {
    /** All that is in the output folder of a run, sweep or pipeline. It fails if a peer does not give its part. */
    async list(id: string, options: Pick<DownloadOptions, "beforeAttempt" | "party"> = {}): Promise<OutputEntry[]> {
      const {
        entries,
        unavailable: [missing],
      } = await listAll(id, options);
      if (missing) throw new SlotwiseError(`${missing.path}: ${missing.reason}`, "unreachable");
      return entries;
    },
    /** Copies that folder into `folder`, and writes nothing outside it. Files that are there already are not sent again. */
    async get(id: string, folder: string, options: DownloadOptions = {}): Promise<Download> {
      const { beforeAttempt, party, onProgress } = options;
      const [{ entries, unavailable }, { copyOutputs }] = await Promise.all([
        listAll(id, options),
        import("./download/copy.ts"),
      ]);
      const read = (path: string, offset: number) =>
        call("readOutput", { params: { id }, query: { path, offset, beforeAttempt, party } });
      const download = await copyOutputs(entries, read, folder, onProgress);
      return { ...download, failed: [...download.failed, ...unavailable] };
    },
  };
}
