import type { Next } from "../../contract/protocol.ts";
import type { GitState } from "../../contract/schema/git.ts";
import type { Status } from "../../contract/schema/status.ts";
import type { Hosted } from "../peers/hosted.ts";

// What runs, sweeps and pipelines all store. Instants are milliseconds since 1970.

/** The firing that made a run. `depth` counts the triggers that led to it. */
export interface Origin {
  schedule: string;
  firing: string;
  scheduledTime: string;
  depth: number;
}

/** Where a submission came from. All of its runs carry this. */
export interface Source {
  createdAt: number;
  taskId?: string;
  submittedBy?: string;
  /** Its owner. Format 1 stored none, so read it with `userOf`. */
  user?: string;
  /** The owner had been added as a user, and so has a turn of their own in fair share. All others share one. */
  isNamed?: boolean;
  origin?: Origin;
  hosted?: Hosted;
  git?: GitState;
}

/** A manual rerun. Later ones have higher numbers, so each takes effect once however often it is applied. */
export interface Rerun {
  number: number;
  force: boolean;
  /** Each run that it reaches starts with an empty output folder. */
  fresh?: boolean;
}

export interface EntryBase extends Source {
  id: string;
  /** Its position in each sweep or pipeline around it, outermost first. */
  path: number[];
  /** Counts writes. */
  version: number;
  /** The marks of the latest writes that had effects to carry out. */
  marks?: string[];
  /** Counts returns from an end status. */
  generation: number;
  /** What lies downstream has yet to hear of this generation. Until then the entry satisfies no dependency. */
  invalidating?: boolean;
  status: Status;
  reason?: string;
  endedAt?: number;
  /** It is `skipped` because of a false `when`, and passes that on. A set is if all its members are. */
  bypassed?: boolean;
  after: string[];
  rerun?: Rerun;
  /** The number of the latest fresh rerun for which its output folder has been set aside. */
  freshened?: number;
  /** The stored idempotency key of a submission. */
  key?: string;
  /** `clean` has begun to delete this submission. */
  removing?: boolean;
  /** It is deleted. The item stays for a while, unseen, so that a writer who stalled cannot create it again. */
  removed?: boolean;
}

/** A state in which an execution waits for its task token. */
export interface Wait {
  token: string;
  enteredAt: number;
  retryCount: number;
  next: Next;
  until: number;
}

/** The one execution that may act for a run. */
export interface Driver {
  name: string;
  wait?: Wait;
}
