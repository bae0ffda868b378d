import type { Log } from "../../shared/contract/telemetry.ts";
import { formatDuration } from "../../shared/contract/units.ts";

export type Answer = { payload: string } | { error: string };

/** A module or a command, with the resolvers that it provides. */
export interface ResolverSource {
  names: string[];
  call(name: string, payload: string): Promise<Answer>;
  /** Ends its processes, and whatever they have started. */
  close(): Promise<unknown>;
}

export interface SourceOptions {
  timeoutSeconds: number;
  log: Log;
  env: NodeJS.ProcessEnv;
}

export function timedOutAfter(seconds: number): string {
  return `it timed out after ${formatDuration(seconds)}`;
}

export function logSaid(log: Log, speaker: string, line: string): void {
  log.info(`${speaker} says: ${line.slice(0, 2_000)}`);
}

export function killGroup(leader: number | undefined): void {
  try {
    if (leader) process.kill(-leader, "SIGKILL");
  } catch {
    // It is already gone.
  }
}
