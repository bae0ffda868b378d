import type { AttemptView, JobView } from "../../shared/contract/api/views.ts";

/** The peers that have these jobs, each with the id of its run there. */
export function placesOf(jobs: JobView[]): string {
  return jobs.flatMap(({ at, remoteId }) => (at ? [remoteId ? `${at} (run ${remoteId})` : at] : [])).join(", ");
}

export function peersOf(attempt: AttemptView | undefined): string {
  return (attempt?.jobs ?? []).flatMap(({ at }) => at ?? []).join();
}

/** Such as `lab has been silent for 5m`, where `when` words the time. */
export function silencesOf(attempt: AttemptView | undefined, when: (since: string) => string): string {
  const silent = (attempt?.jobs ?? []).flatMap(({ at, silentSince }) =>
    silentSince ? `${at} has been silent ${when(silentSince)}` : [],
  );
  return silent.join("; ");
}
