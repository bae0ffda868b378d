import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer, label, listOf, matching, name, oneOf, scalar, toggle } from "./fields.ts";
import { ROLES } from "./role.ts";

/** Wide enough for a login, and for the e-mail address that an SSO session is often named after. */
const USER_NAME = /^\w[\w.@+=-]{0,63}$/;
const A_USER_NAME = "a user name of 1 to 64 letters, digits and _ . @ + = - that starts with a letter, a digit or _";

export const userName = matching(USER_NAME, A_USER_NAME);
export const userKey = z.string().regex(USER_NAME, `expected ${A_USER_NAME}`);

export const IAM_PATTERN = /^arn:[!-~]{1,252}$/;

const iamPattern = matching(
  IAM_PATTERN,
  "the ARN of an IAM user, role or session, of up to 256 characters, in which * stands for any text",
);

const share = scalar("a number from 0.001 to 1000000, such as 2 or 0.5", z.number(), (text) =>
  /^(\d+\.?\d*|\.\d+)$/.test(text.trim()) && Number(text) >= 0.001 && Number(text) <= 1e6 ? Number(text) : undefined,
);

/** What is left out stays as it is, and null removes a setting. */
export const userEditSchema = z
  .strictObject({
    role: oneOf(ROLES).describe("The default is `member`."),
    share: share.nullable().describe("Their weight in fair share. The default is 1."),
    maxGpus: integer(0, 1_000_000).nullable().describe("The most GPUs that their runs hold at once."),
    maxPriority: integer(-1_000_000, 1_000_000).nullable().describe("The highest priority that they may give a run."),
    iam: listOf(iamPattern, bounds.patternsPerUser)
      .nullable()
      .describe("On AWS: who counts as this user. The default is the IAM user or SSO session of the same name."),
    tasks: listOf(label, bounds.tasksPerPeer).nullable().describe("The tasks that a peer may start, by name or id."),
    group: name.nullable().describe("Where the jobs that their own scheduler sends here run."),
    mayRead: toggle.nullable().describe("Whether a peer may read the logs and outputs of what it started."),
  })
  .partial();
export type UserEdit = z.output<typeof userEditSchema>;

export const newUserSchema = userEditSchema.extend({ name: userName });
export type NewUser = z.output<typeof newUserSchema>;

/** Narrows a list or a selection of runs. */
export const ownerFilters = {
  user: label.describe("Only this user's, in any letter case."),
  mine: toggle.describe("Only the caller's."),
  project: label,
};
