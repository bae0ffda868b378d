import { QueryClient, type UseQueryResult, useQuery } from "@tanstack/preact-query";
import type { RouteName } from "../../shared/contract/api/routes.ts";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { call, type Input, mayPass, type Output } from "./call.ts";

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

/** The pause between questions. Each request to a deployment is billed, so it is asked less often. */
function usePace(): number {
  return useInfo().data?.hostProcesses ? 2 * SECOND : 10 * SECOND;
}

interface PollOptions<T> {
  enabled?: boolean;
  /** How many paces to wait. */
  slowness?: number | ((data: T | undefined) => number);
  /** Ask again at once when this changes. */
  version?: unknown;
}

/** Keeps the answer of a GET route up to date. */
export function usePolled<N extends RouteName>(
  name: N,
  input: Input<N> = {},
  { enabled, slowness = 1, version }: PollOptions<Output<N>> = {},
): UseQueryResult<Output<N>> {
  const pace = usePace();
  return useQuery<Output<N>>({
    queryKey: [name, input, version],
    queryFn: () => call(name, input),
    enabled,
    refetchInterval: ({ state }) => {
      if (state.error && !mayPass(state.error)) return false;
      return pace * (typeof slowness === "number" ? slowness : slowness(state.data));
    },
  });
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
