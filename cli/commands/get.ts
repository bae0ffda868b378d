import type { Command } from "commander";
import type { Download, DownloadOptions, DownloadProgress } from "../../client/index.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { attemptNumber, partKey } from "../../shared/contract/schema/fields.ts";
import { counted, formatBytes } from "../../shared/contract/units.ts";
import { absolutePath } from "../absolute-path.ts";
import { connect } from "../connect.ts";
import { markFailed } from "../exit.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { CLEAR_LINE, isTerminal, report, safe, warn } from "../output.ts";
import { readId } from "../selection.ts";
import { parser } from "../values.ts";

const MOST_WARNINGS = 20;

export function register(program: Command): void {
  program
    .command("get")
    .description("Copy the output folder of a run, sweep or pipeline to this machine")
    .argument("<id>", "A run, sweep or pipeline", readId)
    .argument("[dir]", "The folder to copy into (default: ./ID)")
    .option(
      "--before-attempt <n>",
      "The folder that `rerun --fresh` set aside before this attempt",
      parser("--before-attempt", attemptNumber),
    )
    .option(
      "--party <name>",
      "The folder of this party at a peer, if the peer lets it be read",
      parser("--party", partKey),
    )
    .addHelpText("after", examples("get 42", "get 42.train results"))
    .action(async (id: string, dir: string | undefined, { beforeAttempt, party }: DownloadOptions) => {
      if (dir === "") throw new Refusal("the folder's name is empty. For this folder, give .");
      const { onProgress, clear } = progressLine();
      const folder = absolutePath(dir ?? id);
      const download = await connect().outputs.get(id, folder, { beforeAttempt, party, onProgress }).finally(clear);
      const left = [...download.failed, ...download.skipped];
      for (const { path, reason } of left.slice(0, MOST_WARNINGS)) warn(safe(`${path} was not copied: ${reason}`));
      if (left.length > MOST_WARNINGS) warn(`nor were ${left.length - MOST_WARNINGS} more, which --json lists`);
      if (download.failed.length > 0) markFailed();
      report(download, () => describe(id, download));
    });
}

/** Only a terminal is told how it goes. */
function progressLine(): { onProgress?(progress: DownloadProgress): void; clear(): void } {
  const { stderr } = invocation();
  if (!isTerminal(stderr)) return { clear: () => undefined };
  let shown = "";
  return {
    onProgress({ bytes, total }) {
      const line = `Copying ${formatBytes(total)}: ${total ? Math.floor((100 * bytes) / total) : 100}%`;
      if (line !== shown) stderr.write(CLEAR_LINE + line);
      shown = line;
    },
    clear: () => void stderr.write(CLEAR_LINE),
  };
}

function describe(id: string, { folder, files, bytes, unchanged, failed }: Download): string {
  if (files + unchanged + failed.length === 0) return `${id} has no output files.`;
  const kept = unchanged > 0 ? ` ${counted(unchanged, "file")} had not changed.` : "";
  return `Copied ${counted(files, "file")} (${formatBytes(bytes)}) to ${safe(folder)}.${kept}`;
}
