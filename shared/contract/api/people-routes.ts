import * as z from "zod";
import { label, runId } from "../schema/fields.ts";
import { ROLES } from "../schema/role.ts";
import { newUserSchema, userEditSchema, userName } from "../schema/user.ts";
import { paging, type Route } from "./route.ts";

const rights = {
  role: z.enum(ROLES),
  share: z.number(),
  maxGpus: z.number().nullable(),
  maxPriority: z.number().nullable(),
};

const identityView = z.object({
  user: z.string().nullable().describe("The name that their runs get."),
  caller: z.string().nullable().describe("Their IAM ARN on AWS. Locally their name, or the scheduler's login."),
  isNamed: z.boolean().describe("Whether they have been added as a user."),
  hasUsers: z.boolean().describe("Whether anybody has. Until then everyone is an admin."),
  ...rights,
});

export const userView = z.object({
  name: z.string(),
  ...rights,
  iam: z.array(z.string()),
  tasks: z.array(z.string()).describe("Those that a peer may start."),
  group: z.string().nullable().describe("Where the jobs that their own scheduler sends here run."),
  mayRead: z.boolean().describe("Whether a peer may read the logs and outputs of what it started."),
  createdAt: z.string(),
});

const warnings = z.array(z.string()).optional();
const token = z.string().describe("It is given this once, and only its hash is kept.");

export const auditEntry = z.object({
  at: z.string(),
  user: z.string().nullable(),
  caller: z.string().nullable().describe("As in `whoami`, or `console`, `deployment` or `schedule NAME`."),
  action: z.string().describe("Such as `submit`, `cancel`, `edit`, `set-group` or `add-user`."),
  target: z.string().nullable().describe("The id or name of what it was done to."),
  detail: z.string().describe("What was given. Commands, variables and parameters are named without their values."),
});

const auditPage = z.object({ entries: z.array(auditEntry), cursor: z.string().nullable() });

const params = z.object({ name: userName });

export const peopleRoutes = {
  whoami: {
    method: "GET",
    path: "/v1/whoami",
    summary: "Say who the caller counts as, and what they may do",
    permission: "anyone",
    response: identityView,
  },
  listUsers: {
    method: "GET",
    path: "/v1/users",
    summary: "List users by name",
    permission: "viewer",
    response: z.object({ users: z.array(userView) }),
  },
  addUser: {
    method: "POST",
    path: "/v1/users",
    summary: "Add a user. A local scheduler answers with their token",
    permission: "admin",
    body: newUserSchema,
    response: userView.extend({ token: token.optional(), warnings }),
  },
  setUser: {
    method: "PATCH",
    path: "/v1/users/{name}",
    summary: "Change the given settings of a user",
    permission: "admin",
    params,
    body: userEditSchema,
    response: userView.extend({ warnings }),
  },
  rotateToken: {
    method: "POST",
    path: "/v1/users/{name}/rotate",
    summary: "Give a user of a local scheduler a new token, and end the old one",
    permission: "admin",
    params,
    response: userView.extend({ token, warnings }),
  },
  removeUser: {
    method: "DELETE",
    path: "/v1/users/{name}",
    summary: "Remove a user. Their runs go on, unless a peer sent them, and their schedules start no more",
    permission: "admin",
    params,
    response: z.object({ removed: z.string(), warnings }),
  },
  listAudit: {
    method: "GET",
    path: "/v1/audit",
    summary: "List who did what, newest first. A page may be short and have a cursor",
    permission: "viewer",
    query: z
      .strictObject({
        run: runId.describe("Only what submitted or changed this run, sweep or pipeline."),
        user: label,
        since: label.describe("A time such as 2027-01-03 12:15, in UTC without an offset, or an age such as 2h."),
        ...paging,
      })
      .partial(),
    response: auditPage,
  },
} as const satisfies Record<string, Route>;

export type IdentityView = z.output<typeof identityView>;
export type UserView = z.output<typeof userView>;
export type AuditEntry = z.output<typeof auditEntry>;
export type AuditPage = z.output<typeof auditPage>;
