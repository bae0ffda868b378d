import type { Client, UploadProgress } from "../../client/index.ts";
import { counted, formatBytes } from "../../shared/contract/units.ts";
import { tokenFiles } from "../contexts/store.ts";
import { invocation } from "../invocation.ts";
import { CLEAR_LINE, isTerminal, note, safe } from "../output.ts";

/** Uploads a folder and gives its archive's name. Only a terminal is told how it goes. */
export async function uploadShowingProgress(
  client: Client,
  folder: string,
  { dryRun }: { dryRun?: boolean },
): Promise<string> {
  const { stderr } = invocation();
  const except = [...tokenFiles(), ...(await tokenFilesOfPeers(client))];
  if (!isTerminal(stderr)) return (await client.upload(folder, { dryRun, except })).sha256;

  let shown = "";
  const onProgress = ({ stage, bytes, total }: UploadProgress): void => {
    const line = `${stage === "packing" ? "Packing" : "Sending"} ${formatBytes(total)}: ${Math.floor((100 * bytes) / total)}%`;
    if (line !== shown) stderr.write(CLEAR_LINE + line);
    shown = line;
  };
  const upload = await client.upload(folder, { dryRun, except, onProgress }).finally(() => stderr.write(CLEAR_LINE));
  const outcome = dryRun ? "Packed, not sent" : upload.sent ? "Uploaded" : "Already uploaded";
  note(`${outcome}: ${safe(folder)} (${counted(upload.files, "file")}, ${formatBytes(upload.bytes)})`);
  return upload.sha256;
}

/** An earlier release has no peers, and any other fault is the upload's to report. */
async function tokenFilesOfPeers(client: Client): Promise<string[]> {
  return (await client.peers.list().catch(() => [])).flatMap(({ tokenFile }) => tokenFile ?? []);
}
