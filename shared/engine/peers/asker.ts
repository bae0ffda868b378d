import { ownId } from "../../ports/peers/directory.ts";
import { type PeerExecutor, peerExecutors } from "../../ports/peers/executor.ts";
import type { Answer } from "../../rules/peers/answers.ts";
import type { RemoteJob } from "../../rules/peers/remote.ts";
import { reservationOf } from "../../rules/peers/reservation.ts";
import { type Run, specOf } from "../../rules/runs/run.ts";
import { groupOf } from "../../rules/sets/plan.ts";
import type { Inherited } from "../../rules/spec/launch.ts";
import type { Context } from "../context.ts";
import { inheritedFrom, readSettings } from "../groups/store.ts";
import { requestUpload } from "./upload.ts";

/** Asks peers on behalf of many runs, which share its look-ups. */
export class Asker {
  readonly at: (peer: string) => Promise<PeerExecutor>;
  private id?: Promise<string>;
  private readonly inherited = new Map<string, Promise<Inherited>>();

  constructor(private readonly context: Context) {
    this.at = peerExecutors(context);
  }

  ownId(): Promise<string> {
    this.id ??= ownId(this.context);
    return this.id;
  }

  async reserve(run: Run, job: RemoteJob, ifRoom?: true): Promise<Answer> {
    const inherited = job.party === undefined ? await this.inheritedIn(groupOf(run.given)) : undefined;
    const env = { ...inherited?.all, ...inherited?.group };
    // Here a job has its image or nothing, and a run that moves unasked must not lose it.
    const needsImage = (ifRoom && !this.context.settings.hostProcesses && specOf(run).image !== undefined) || undefined;
    const body = { ...reservationOf(run, job, await this.ownId(), env), ifRoom, needsImage };
    const { peer } = job.remote;
    const answer = await (await this.at(peer)).reserve(job.name, body);
    const { upload } = run.given;
    const lacksUpload = answer.kind === "view" && answer.view.phase === "needs-upload" && upload !== undefined;
    return (lacksUpload && (await requestUpload(this.context, peer, upload))) || answer;
  }

  inheritedIn(group: string): Promise<Inherited> {
    const found =
      this.inherited.get(group) ??
      readSettings(this.context, [group]).then(({ all, of }) => inheritedFrom(all, of(group)));
    this.inherited.set(group, found);
    return found;
  }
}
