import type { Environment } from "../../contract/schema/fields.ts";
import { ownId } from "../../ports/peers/directory.ts";
import { type PeerExecutor, peerExecutors } from "../../ports/peers/executor.ts";
import type { Answer } from "../../rules/peers/answers.ts";
import type { RemoteJob } from "../../rules/peers/remote.ts";
import { reservationOf } from "../../rules/peers/reservation.ts";
import type { Run } from "../../rules/runs/run.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import type { Context } from "../context.ts";
import { readSettings } from "../groups/store.ts";

/** A larger archive is left to the reconciler, which has the time. */
const MOST_FOREGROUND_BYTES = 16 * 1024 * 1024;

/** Asks peers on behalf of many runs, which share its look-ups. */
export class Asker {
  readonly at: (peer: string) => Promise<PeerExecutor>;
  private id?: Promise<string>;
  private readonly variables = new Map<string, Promise<Environment>>();

  constructor(private readonly context: Context) {
    this.at = peerExecutors(context);
  }

  ownId(): Promise<string> {
    this.id ??= ownId(this.context);
    return this.id;
  }

  async reserve(run: Run, job: RemoteJob, ifRoom?: true): Promise<Answer> {
    const env = job.party === undefined ? await this.variablesOf(groupOf(run.given)) : {};
    const body = { ...reservationOf(run, job, await this.ownId(), env), ifRoom };
    const { background } = this.context.allowance;
    return (await this.at(job.remote.peer)).reserve(
      job.name,
      body,
      (bytes) => background || bytes <= MOST_FOREGROUND_BYTES,
    );
  }

  private variablesOf(group: string): Promise<Environment> {
    const found =
      this.variables.get(group) ??
      readSettings(this.context, [group]).then(({ all, of }) => ({ ...all, ...of(group).env }));
    this.variables.set(group, found);
    return found;
  }
}
