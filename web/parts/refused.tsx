import type { UseQueryResult } from "@tanstack/preact-query";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { type ApiError, isRefused } from "../api/call.ts";
import { capitalised } from "../format.ts";
import { Empty } from "./states.tsx";

/** A query that has never had an answer forgets its error each time it asks again. This does not. */
export function useRefusal({ error, isPending }: UseQueryResult<unknown>): ApiError | undefined {
  const refusal = useRef<ApiError>();
  if (!isPending) refusal.current = isRefused(error) ? error : undefined;
  return refusal.current;
}

/** Stands for every page while the viewer is turned away: by `slotwise ui` with 401, or by what is behind it. */
export function Refused({ error }: { error: ApiError }): VNode {
  return (
    <div role="alert">
      {error.status === 401 ? (
        <Empty
          title="This browser is not signed in"
          hint="Open the link that `slotwise ui` printed. Each start makes a new one."
        />
      ) : (
        <Empty title="You have no access to this scheduler" hint={capitalised(error.message)} />
      )}
    </div>
  );
}
