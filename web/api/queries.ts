import { QueryClient, type UseQueryResult, useQuery } from "@tanstack/preact-query";
import { useEffect, useRef } from "preact/hooks";
import type { RouteName } from "../../shared/contract/api/routes.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { ApiError, call, type Input, mayPass, type Output } from "./call.ts";

const SOON = SECOND / 10;

// The library pauses every interval while the tab is hidden, and asks again when it is shown.
export const queryClient = new QueryClient({
  defaultOptions: {
    // Loopback works even when the browser believes itself offline.
    queries: {
      networkMode: "always",
      staleTime: SECOND,
      gcTime: MINUTE,
      retry: (failures, error) => failures < 1 && mayPass(error),
    },
    mutations: { networkMode: "always" },
  },
});

export function useInfo(): UseQueryResult<Output<"getInfo">> {
  return useQuery({
    queryKey: ["info"],
    queryFn: () => call("getInfo"),
    staleTime: "static",
    refetchInterval: ({ state }) => state.status === "error" && 3 * SECOND,
  });
}

export function useIsLocal(): boolean {
  return useInfo().data?.hostProcesses === true;
}

/** The pause between questions. Each request to a deployment is billed, so it is asked less often. */
function usePace(): number {
  return useIsLocal() ? 2 * SECOND : 10 * SECOND;
}

export type Viewer = Pick<Output<"whoami">, "user" | "caller" | "role" | "hasUsers">;

/** A 0.1 deployment has no `whoami`, and lets every caller do everything. */
const WITHOUT_USERS: Viewer = { user: null, caller: null, role: "admin", hasUsers: false };

/** Who is looking. It is asked again, because a role can change while the page is open. */
export function useWhoami(): UseQueryResult<Viewer> {
  const [pace, isLocal] = [usePace(), useIsLocal()];
  return useQuery<Viewer>({
    queryKey: ["whoami"],
    queryFn: () =>
      call("whoami").catch((error: unknown) => {
        if (error instanceof ApiError && error.status === 404) return WITHOUT_USERS;
        throw error;
      }),
    refetchInterval: ({ state }) => (state.error ? 3 * SECOND : pace * (isLocal ? 2 : 6)),
  });
}

interface PollOptions<T> {
  enabled?: boolean;
  /** How many paces to wait where requests are billed. */
  slowness?: number | ((data: T | undefined) => number);
  /** Each row of a list asks this, so it waits two paces even where requests are free. */
  perRow?: boolean;
  /** Drop the answer and ask again when this changes. */
  version?: unknown;
  /** Ask again when this changes, and keep the answer meanwhile. It is what another part of the page shows. */
  follows?: string;
}

/** Keeps the answer of a GET route up to date. */
export function usePolled<N extends RouteName>(
  name: N,
  input: Input<N> = {},
  { enabled = true, slowness = 1, perRow, version, follows }: PollOptions<Output<N>> = {},
): UseQueryResult<Output<N>> {
  const [pace, isLocal] = [usePace(), useIsLocal()];
  const query = useQuery<Output<N>>({
    queryKey: [name, input, version],
    queryFn: () => call(name, input),
    enabled,
    refetchInterval: ({ state: { data, error } }) => {
      if (isLocal) return pace * (perRow ? 2 : 1);
      // A warning should not outlast its outage. What was refused, such as a run's id, may yet come to exist.
      if (error && !perRow) return pace * (mayPass(error) ? 1 : 6);
      return pace * (typeof slowness === "number" ? slowness : slowness(data));
    },
  });
  const followed = useRef(follows);
  useEffect(() => {
    if (enabled && followed.current !== follows) void query.refetch();
    followed.current = follows;
  }, [follows]);
  // What the scheduler now refuses to show, such as a cleaned run, is gone rather than stale.
  return query.isRefetchError && !mayPass(query.error)
    ? { ...query, data: undefined, isLoadingError: true, isRefetchError: false }
    : query;
}

/** Follows a route that answers in pieces. `step` gets what has been gathered so far, and adds the next piece. */
export function useFeed<T extends { more: boolean; complete?: boolean }>(
  queryKey: unknown[],
  step: (gathered: T | undefined) => Promise<T>,
  gcTime = MINUTE,
): UseQueryResult<T> {
  const pace = usePace();
  return useQuery<T>({
    queryKey,
    queryFn: () => step(queryClient.getQueryData<T>(queryKey)),
    structuralSharing: false,
    gcTime,
    refetchInterval: ({ state: { data, error } }) => {
      if (error) return mayPass(error) && pace;
      return !data?.complete && (data?.more ? 20 : pace);
    },
  });
}

interface Followed<T> {
  signal: string;
  answer: T;
}

interface FollowOptions {
  /** Comes from a cheaper question, and changes when the answer will have. */
  signal: string;
  /** The answer may change though the signal does not. */
  isLive?: boolean;
  enabled?: boolean;
  /** How many paces must pass between two questions. */
  rest?: number;
}

/** Keeps a costly answer, and asks again only when there is news. `ask` gets the answer before, to build on. */
export function useFollowed<T>(
  queryKey: unknown[],
  ask: (before: T | undefined) => Promise<T>,
  { signal, isLive = false, enabled, rest = 0 }: FollowOptions,
): UseQueryResult<T> {
  const pace = usePace();
  return useQuery<Followed<T>, Error, T>({
    queryKey,
    queryFn: async () => ({ signal, answer: await ask(queryClient.getQueryData<Followed<T>>(queryKey)?.answer) }),
    enabled,
    select: ({ answer }) => answer,
    structuralSharing: false,
    staleTime: Number.POSITIVE_INFINITY,
    refetchInterval: ({ state: { data, error, dataUpdatedAt, fetchStatus } }) => {
      if (fetchStatus === "fetching") return false;
      if (error) return pace * Math.max(rest, mayPass(error) ? 1 : 6);
      return (isLive || data?.signal !== signal) && Math.max(SOON, dataUpdatedAt + rest * pace - Date.now());
    },
  });
}
