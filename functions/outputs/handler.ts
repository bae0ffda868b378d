import { mkdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, Refusal } from "../../shared/contract/errors.ts";
import type { OutputsEvent, OutputsReply } from "../../shared/ports/outputs.ts";
import { hasCode } from "./file-errors.ts";
import { listFolder } from "./list.ts";
import { prepareFolder } from "./prepare.ts";
import { readPiece } from "./read.ts";

/** What a job can cause, and asking again would not mend. */
const LASTING = ["EACCES", "EPERM", "ENOTDIR", "EEXIST", "ELOOP", "ENAMETOOLONG", "ENXIO"];

/** Works on the output folders under `root`. An event without a call only keeps the Lambda from going inactive. */
export function createHandler(root: string): (event: OutputsEvent | { call?: undefined }) => Promise<OutputsReply> {
  return async (event) => {
    if (!event.call) return { answer: null };
    try {
      await mkdir(root, { recursive: true });
      // The root may be a link to a larger disk. Any link below it is a job's.
      const real = await realpath(root);
      const folder = join(real, event.folder);
      switch (event.call) {
        case "prepare":
          await prepareFolder(folder, event.setAsideAs && join(real, event.setAsideAs));
          return { answer: null };
        case "list":
          return { answer: await listFolder(folder, join(root, event.folder), event) };
        case "read":
          return { answer: await readPiece(folder, event.path, event.offset) };
      }
    } catch (error) {
      if (error instanceof Refusal) return { refusal: error.message, kind: error.kind };
      if (hasCode(error, ...LASTING)) return { refusal: `in the output folder: ${messageOf(error)}`, kind: "conflict" };
      throw error;
    }
  };
}
