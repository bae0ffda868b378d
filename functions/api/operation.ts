import type { Route, RouteRequest, RouteResponse } from "../../shared/contract/api/route.ts";
import type { Context } from "../../shared/engine/context.ts";
import type { Principal } from "../../shared/rules/people/principal.ts";

/** Who asked, and under which Idempotency-Key. */
export interface Caller {
  principal: Principal;
  key: string | undefined;
}

/** One function for each of these routes. */
export type Operations<Routes extends Record<string, Route>> = {
  [Name in keyof Routes]: (
    context: Context,
    request: RouteRequest<Routes[Name]> & Caller,
  ) => Promise<RouteResponse<Routes[Name]>>;
};
