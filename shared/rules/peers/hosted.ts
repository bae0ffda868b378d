import type { Environment } from "../../contract/schema/fields.ts";
import type { Endpoint } from "../../contract/schema/peer.ts";

/** What a run stores if it is a peer's job. */
export interface Hosted {
  /** The initiator's scheduler id, its name for the job, and its run. */
  from: string;
  key: string;
  run: string;
  /** Until the initiator starts it: when it is cancelled. Meanwhile it may take its slots, and submits no job. */
  leaseUntil?: number;
  /** A party has one attempt, since its initiator decides about any other. */
  party?: { name: string; task?: string; endpoint: Endpoint; others?: Record<string, Endpoint> };
  /** What a whole run brings of its place at home. */
  whole?: { env: Environment; index?: number; taskId?: string; scheduledTime?: string };
  /** The earlier run whose output folder it has. */
  folderOf?: string;
}

export const LAPSED = "its lease ran out before its initiator started it";
