import type { RouteName } from "../../shared/contract/api/routes.ts";
import type { ApplyReport } from "../../shared/contract/api/schedule-views.ts";
import { type Deed, deedOfApply, detailOf } from "../../shared/rules/people/deed.ts";
import { isMap } from "../../shared/rules/spec/merge.ts";
import type { ApiRequest } from "./request.ts";

function fieldsOf(value: unknown): Record<string, unknown> {
  return isMap(value) ? value : {};
}

/** What the audit trail keeps of a request that has succeeded. It follows from the route, so a new one needs nothing. */
export function deedOf(route: RouteName, { params, body }: ApiRequest, answer: unknown): Deed {
  if (route === "apply") return deedOfApply(answer as ApplyReport);
  const { action, ...given } = fieldsOf(body);
  const { id, name, changed, othersLeft } = fieldsOf(answer);
  // The `set` of an edit of variables holds their values.
  const shown = route === "editEnvironment" ? { ...given, set: undefined, env: given.set } : given;
  return {
    action: String(action ?? route.replace(/Run$/, "").replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)),
    target: [fieldsOf(params).id, fieldsOf(params).name, id, name].find((each) => typeof each === "string") ?? null,
    detail: detailOf({ changed, othersLeft, ...shown }),
  };
}
