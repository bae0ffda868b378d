import { MINUTE } from "../../contract/units.ts";
import { PEER_UPLOADS, peerUploadKey } from "../../ports/keys.ts";
import { PeerExecutor } from "../../ports/peers/executor.ts";
import { Table } from "../../ports/table.ts";
import type { Answer } from "../../rules/peers/answers.ts";
import type { Context } from "../context.ts";
import { passToReconciler } from "../continue-later.ts";

// An archive may take minutes, so it goes once for all of its runs, in an invocation that nothing waits for.

const UPLOAD_TAKES = 5 * MINUTE;

/** Until `until`, nobody else sends this archive to this peer. */
const claims = new Table<{ until: number; trouble?: Answer }>();

/** Has the archive sent, unless it is on its way. Gives the trouble that the last try met, if that was just now. */
export async function requestUpload(context: Context, peer: string, sha256: string): Promise<Answer | undefined> {
  const id = `${peer}/${sha256}`;
  const now = context.clock.now();
  const claim = await claims.get(context, peerUploadKey(id));
  if (claim && now < claim.value.until) return claim.value.trouble;
  if (await claims.write(context, peerUploadKey(id), { until: now + UPLOAD_TAKES }, claim))
    await passToReconciler(context, { kind: "upload", id });
  return undefined;
}

export async function sendUpload(context: Context, id: string): Promise<void> {
  const [peer = "", sha256 = ""] = id.split("/");
  const trouble = await (await PeerExecutor.open(context, peer)).upload(sha256);
  const now = context.clock.now();
  if (trouble) await claims.put(context, peerUploadKey(id), { until: now + MINUTE, trouble });
  else await claims.delete(context, peerUploadKey(id));
  for (const claim of await claims.all(context, PEER_UPLOADS))
    if (claim.value.until < now) await claims.deleteIfUnchanged(context, claim);
}
