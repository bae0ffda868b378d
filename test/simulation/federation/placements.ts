import type { HostedReservation, HostedView } from "../../../shared/contract/api/hosted-routes.ts";
import { SECOND } from "../../../shared/contract/units.ts";
import type { PeerService } from "../../../shared/ports/services.ts";
import type { Run } from "../../../shared/rules/runs/run.ts";
import type { Check } from "../checks/check.ts";
import { runOf, type SimulatedJob } from "../job.ts";
import type { Site } from "./site.ts";

export type Request = Parameters<PeerService["send"]>[1];
export type Reply = Awaited<ReturnType<PeerService["send"]>>;

/** One job that an initiator has asked a host for: what was said about it on the wire, and what became of it there. */
export interface Placement {
  home: Site;
  host: Site;
  key: string;
  /** At home. */
  run: string;
  party?: string;
  /** The attempt at home that it is part of. */
  attempt?: number;
  wasToldToStart?: boolean;
  wasToldToStop?: boolean;
  /** By the host's clock: the lease that it has granted for sure, and the longest that it can have. */
  lease: { least: number; most: number };
  /** Its run at the host as last written, even if that has been cleaned since. */
  hosted?: Run;
  hasHadSlots?: boolean;
  jobs: SimulatedJob[];
}

/** A handler's timeout, and the longest that its last write is late. */
const HANDLING_TAKES = 80 * SECOND;

export function labelOf({ home, run, party, host }: Placement): string {
  return `${party === undefined ? "" : `party ${party} of `}run ${run} of ${home.name}, hosted by ${host.name}`;
}

export function liveJobsOf({ jobs }: Placement): SimulatedJob[] {
  return jobs.filter(({ stoppedAt }) => stoppedAt === undefined);
}

/** The truth about every remote job, which no single deployment has. */
export class Placements {
  /** By the initiator's name and its key. */
  private readonly byKey = new Map<string, Placement>();
  /** A stop can be sent before the first reservation, and arrive after it. */
  private readonly stoppedEarly = new Set<string>();
  /** Where the host has revoked a partner or withdrawn a task, by `home>host`. */
  private readonly disowned = new Set<string>();

  all(): Placement[] {
    return [...this.byKey.values()];
  }

  /** Of a job's name at home. */
  named(home: Site, key: string): Placement | undefined {
    return this.byKey.get(`${home.name}/${key}`);
  }

  ofRun(home: Site, id: string): Placement[] {
    return this.all().filter((each) => each.home === home && each.run === id);
  }

  /** Of a run at its host. */
  behind(run: Run | undefined): Placement | undefined {
    return run?.hosted && this.byKey.get(`${run.user}/${run.hosted.key}`);
  }

  disown(home: Site, host: Site): void {
    this.disowned.add(`${home.name}>${host.name}`);
  }

  isDisowned({ home, host }: Record<"home" | "host", { name: string }>): boolean {
    return this.disowned.has(`${home.name}>${host.name}`);
  }

  /** Whether somebody at its host has done something that may end it. */
  isCancelledByHost(placement: Placement): boolean {
    const { host, hosted } = placement;
    const wasStopped = [...host.asked.stoppedExecutions].some((name) => name.startsWith(`run-${hosted?.id}-`));
    return this.isDisowned(placement) || wasStopped || host.asked.forRun(hosted?.id ?? "", "cancel").length > 0;
  }

  sent(home: Site, host: Site, { method, path, body = "" }: Request): void {
    const [, , , key = "", action] = path.split("/");
    const known = this.named(home, key);
    if (known && action === "start") known.wasToldToStart = true;
    if (known && action === "stop") known.wasToldToStop = true;
    if (!known && action === "stop") this.stoppedEarly.add(`${home.name}/${key}`);
    if (known || method !== "PUT") return;
    const { run, party }: HostedReservation = JSON.parse(body);
    const placement = { home, host, key, run, party: party?.name, lease: { least: 0, most: 0 }, jobs: [] };
    this.byKey.set(`${home.name}/${key}`, {
      ...placement,
      wasToldToStop: this.stoppedEarly.has(`${home.name}/${key}`),
    });
    const stored = home.records.run(run);
    if (stored) this.noteAttempt(home, stored);
  }

  /** Gives what is to be called once the host has handled the request. */
  arrived(home: Site, host: Site, { method, path, body = "" }: Request): (reply: Reply) => void {
    const lease = method === "PUT" ? this.named(home, path.split("/")[3] ?? "")?.lease : undefined;
    if (!lease) return () => {};
    const until = host.world.clock.now() + (JSON.parse(body) as HostedReservation).lease * SECOND;
    lease.most = until + (host.world.isFaultFree ? SECOND : HANDLING_TAKES);
    return (reply) => {
      const { phase } = JSON.parse(reply.body) as Partial<HostedView>;
      // One that came as the lease ran out renews nothing.
      const granted = this.named(home, path.split("/")[3] ?? "")?.hosted?.hosted?.leaseUntil ?? 0;
      if ((phase === "queued" || phase === "reserved") && granted > host.world.clock.now())
        lease.least = Math.max(lease.least, until);
    };
  }

  /** Comes before every check of this site. */
  watch(site: Site): Check {
    return {
      entryWritten: (_, run) => {
        if (run?.kind !== "run") return;
        const placement = this.behind(run);
        if (!placement) return this.noteAttempt(site, run);
        if (placement.hosted && placement.hosted.id !== run.id)
          site.world.fail(`twice: ${labelOf(placement)} got a second run there, ${run.id}`);
        placement.hosted = run;
        placement.hasHadSlots ||= run.attempts.length > 0;
      },
      jobSubmitted: (job) => void this.behind(site.records.run(runOf(job)))?.jobs.push(job),
    };
  }

  private noteAttempt(home: Site, { attempts }: Run): void {
    const attempt = attempts.at(-1);
    for (const { name } of attempt?.jobs ?? []) {
      const placement = this.named(home, name);
      if (placement) placement.attempt ??= attempt?.number;
    }
  }
}
