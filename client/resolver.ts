import type { ResolverInput } from "../shared/contract/schema/schedule.ts";

export type { BackfillView, FiringView, ScheduleDetail, ScheduleView } from "../shared/contract/api/schedule-views.ts";
export type { TaskSummary, TaskView } from "../shared/contract/api/task-routes.ts";
export type { ScheduleInput, TriggerEvent } from "../shared/contract/schema/schedule.ts";

/** One occurrence of a schedule. A resolver is called at most once with each. */
export type Firing = ResolverInput;

type Values<T> = Record<string, string | number | boolean | T>;

/** A task's id or name, that with parameters and variables to lay over it, or null to skip the firing. */
export type Resolution = string | { task: string; params?: Values<never>; env?: Values<null> } | null;

/** A named export of `serve --resolvers FILE`, or the handler of a Lambda in the construct's `resolvers`. */
export type Resolver = (firing: Firing) => Resolution | Promise<Resolution>;
