import type { AuditEntry, IdentityView, UserView } from "../../client/index.ts";
import { details, table } from "../table.ts";
import { localTime } from "./run.ts";

export function userTable(users: UserView[]): string {
  return table(users, [
    { title: "user", cell: ({ name }) => name },
    { title: "role", cell: ({ role }) => role },
    { title: "share", cell: ({ share }) => share },
    { title: "max gpus", cell: ({ maxGpus }) => maxGpus },
    { title: "max priority", cell: ({ maxPriority }) => maxPriority },
    // An earlier release's answer has none of these three.
    { title: "tasks", cell: ({ tasks }) => tasks?.join(), shrinkTo: 16 },
    { title: "group", cell: ({ group }) => group },
    { title: "may read", cell: ({ mayRead }) => (mayRead ? "yes" : undefined) },
    { title: "iam", cell: ({ iam }) => iam.join(" "), shrinkTo: 24 },
  ]);
}

/** `scheduler` says which one was asked. */
export function describeIdentity(identity: IdentityView, scheduler: string): string {
  const { user, caller, isNamed, role, share, maxGpus, maxPriority } = identity;
  return details([
    ["user", user, "bold"],
    ["role", role],
    ["signed in as", caller === user ? undefined : caller],
    ["share", isNamed ? share : undefined],
    ["max gpus", maxGpus],
    ["max priority", maxPriority],
    ["scheduler", scheduler],
  ]);
}

export function auditTable(entries: AuditEntry[]): string {
  return table(entries, [
    { title: "time", cell: ({ at }) => localTime(at) },
    { title: "user", cell: ({ user }) => user },
    { title: "action", cell: ({ action }) => action },
    { title: "target", cell: ({ target }) => target, shrinkTo: 12 },
    { title: "detail", cell: ({ detail }) => detail, shrinkTo: 20 },
    { title: "through", cell: ({ user, caller }) => (caller === user ? undefined : caller), shrinkTo: 12 },
  ]);
}
