import { open } from "node:fs/promises";
import { join } from "node:path";
import { createPeerService } from "../functions/peer-service.ts";
import { archiveKey } from "../shared/contract/archive.ts";
import type { PeerService } from "../shared/ports/services.ts";
import { afterSync } from "./after-sync.ts";
import type { Commits } from "./tables/commits.ts";

/** `passTurn` lets other handlers run, so that none waits while one waits for a peer. */
export function createPeers(bucketFolder: string, commits: Commits, passTurn: () => void): PeerService {
  const peers = createPeerService({
    readsFiles: true,
    region: process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION,
    async openArchive(sha256) {
      const file = await open(join(bucketFolder, archiveKey(sha256)));
      return { bytes: (await file.stat()).size, stream: file.createReadStream() };
    },
  });
  const outOfTurn =
    <Args extends unknown[], Result>(call: (...args: Args) => Promise<Result>) =>
    (...args: Args): Promise<Result> => {
      passTurn();
      return call(...args);
    };
  return { send: outOfTurn(afterSync(commits, peers.send)), sendArchive: outOfTurn(peers.sendArchive) };
}
