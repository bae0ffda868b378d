import { MINUTE } from "../../shared/contract/units.ts";
import type { LogReader, Walk } from "./log-reader.ts";

/** Saves the whole log as it is. A link could not carry the token, so the page reads it. */
export async function download(reader: LogReader, name: string, { signal, onPage }: Walk): Promise<void> {
  // As blobs, which the browser may keep on disk.
  const parts: Blob[] = [];
  await reader.readAll({
    signal,
    onPage(page) {
      parts.push(new Blob([page.text]));
      onPage(page);
    },
  });
  if (signal.aborted) return;
  const href = URL.createObjectURL(new Blob(parts, { type: "text/plain" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), MINUTE);
}
