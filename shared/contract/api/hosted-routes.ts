import * as z from "zod";
import { bounds } from "../bounds.ts";
import { duration, environment, integer, label, partKey, runId } from "../schema/fields.ts";
import { endpointSchema, schedulerId } from "../schema/peer.ts";
import { specSchema } from "../schema/spec.ts";
import { outputRoutes } from "./output-routes.ts";
import type { Route } from "./route.ts";

// What an initiator asks of the peer that hosts its job. The initiator trusts no answer, so each has bounds.

/** The initiator's name for a job. It belongs to the user who sent it. */
const key = z.string().regex(/^[\w-]{1,200}$/);
const params = z.object({ key });
const instant = z.number().min(0).max(8e12).describe("Milliseconds since 1970, by the host's clock.");
const sentence = z.string().max(2_000);
const token = z.string().max(800);

const stint = z.object({
  from: instant,
  to: instant,
  gpus: z.number().min(0).max(100_000),
  gpuType: z.string().max(bounds.labelCharacters).optional(),
  usdPerHour: z.number().min(0).max(1e9),
});

const hostedView = z.object({
  key,
  phase: z
    .enum(["unknown", "no-room", "needs-upload", "queued", "reserved", "starting", "running", "ended"])
    .describe("With the first three, the host has no such run. `reserved` has its slots, and waits to be started."),
  id: runId.optional().describe("Of the run at the host."),
  isStarted: z.boolean().describe("`start` has reached it, so it has no lease any more."),
  endpoint: endpointSchema.optional().describe("Of a party, from the moment that it is queued."),
  now: instant,
  startedAt: instant.optional().describe("Of its first job."),
  endedAt: instant.optional(),
  ending: z
    .object({
      status: z.enum(["succeeded", "skipped", "failed", "timed-out", "cancelled"]),
      cause: z.enum(["lost-host", "lapsed"]).optional().describe("`lapsed`: its lease ran out, and it never started."),
      reason: sentence.optional(),
      exitCode: z.int().optional(),
    })
    .optional(),
  usage: z.array(stint).max(bounds.stintsPerHostedRun).describe("Of all its attempts so far, at the host's rates."),
  reported: z.string().max(32).optional().describe("Of a whole run: it changes whenever its results do."),
});

const reservationSchema = z.object({
  from: schedulerId,
  run: runId.describe("At the initiator. A push names it."),
  lease: duration(1).describe(`Up to ${bounds.longestLeaseSeconds} s. Asking again renews it.`),
  party: z
    .object({
      name: partKey,
      task: label,
      params: specSchema.shape.params,
      timeout: duration(0.001).describe("It runs no longer than this, or than its task allows."),
      port: endpointSchema.shape.port.optional().describe("That of the job which it replaces."),
    })
    .optional(),
  whole: z
    .object({
      spec: specSchema,
      env: environment.describe("What its own scheduler would have given it. The host's variables go over these."),
      index: integer(0, bounds.runsPerSubmission).optional(),
      seed: z.int().min(0).optional(),
      taskId: label.optional(),
      scheduledTime: label.optional(),
    })
    .optional()
    .describe("In place of `party`. It needs the role member."),
  continues: key.optional().describe("An earlier job of the same run, whose output folder this one gets."),
  needsImage: z.boolean().optional().describe("Refuse it where jobs run without their image."),
  ifRoom: z.boolean().optional().describe("Store nothing unless it gets its slots at once."),
});

export const hostedRoutes = {
  greet: {
    method: "GET",
    path: "/v1/hosted",
    summary: "Tell a peer who this scheduler is, and what it may run here",
    permission: "peer",
    response: z.object({
      id: schedulerId,
      protocol: z.int(),
      now: instant,
      user: z.string().max(256).nullable(),
      role: z.string().max(32),
      tasks: z.array(z.string().max(bounds.labelCharacters)).max(bounds.tasksPerPeer).nullable(),
    }),
  },
  reserveHosted: {
    method: "PUT",
    path: "/v1/hosted/{key}",
    summary: "Queue a peer's job under a lease, or renew that. It starts only when told to",
    permission: "peer",
    auditsItself: true,
    params,
    body: reservationSchema,
    response: hostedView,
  },
  startHosted: {
    method: "POST",
    path: "/v1/hosted/{key}/start",
    summary: "End a hosted job's lease, so that it starts as soon as it has its slots. It can be repeated",
    permission: "peer",
    auditsItself: true,
    params,
    body: z.object({ parties: z.record(partKey, endpointSchema) }),
    response: hostedView,
  },
  stopHosted: {
    method: "POST",
    path: "/v1/hosted/{key}/stop",
    summary: "Cancel a hosted job. It can be repeated",
    permission: "peer",
    auditsItself: true,
    params,
    body: z.object({ reason: sentence }),
    response: hostedView,
  },
  pullHosted: {
    method: "POST",
    path: "/v1/hosted",
    summary: "Say how a peer's jobs are doing",
    permission: "peer",
    changesNothing: true,
    body: z.object({ keys: z.array(key).max(bounds.jobsPerPull) }),
    response: z.object({ jobs: z.array(hostedView).max(bounds.jobsPerPull) }),
  },
  readHostedLog: {
    method: "GET",
    path: "/v1/hosted/{key}/log",
    summary: "Read a page of a hosted job's log, through all of its attempts, if the host allows that",
    permission: "peer",
    params,
    query: z
      .strictObject({ token, lines: integer(1, 1_000_000).describe("Read backward, from `token` or the end.") })
      .partial(),
    response: z.object({
      text: z.string(),
      times: z.array(instant.nullable()),
      token: token.optional(),
      earlier: token.optional(),
      more: z.boolean(),
      complete: z.boolean().optional().describe("False while lines of its last attempt may still come."),
    }),
  },
  readHostedReports: {
    method: "GET",
    path: "/v1/hosted/{key}/reports",
    summary: "Give the results and series of a whole hosted run, as the lines that would report them",
    permission: "peer",
    params,
    response: z.object({
      version: z.int().min(0).max(1e11).describe("A later answer has no lower one."),
      lines: z.array(z.string().max(bounds.reportBytes)).max(bounds.resultNames * bounds.seriesPoints),
      isThinned: z.boolean(),
    }),
  },
  listHostedOutputs: {
    ...outputRoutes.listOutputs,
    path: "/v1/hosted/{key}/outputs",
    summary: "List a hosted job's output folder, if the host allows that",
    permission: "peer",
    params,
  },
  readHostedOutput: {
    ...outputRoutes.readOutput,
    path: "/v1/hosted/{key}/outputs/content",
    summary: "Read a piece of a file in a hosted job's output folder, if the host allows that",
    permission: "peer",
    params,
  },
} as const satisfies Record<string, Route>;

/** The one request that a host makes of an initiator. */
export const newsRoutes = {
  tellNews: {
    method: "POST",
    path: "/v1/news",
    summary: "Have this scheduler ask a peer about some of its runs now. The request itself is not believed",
    permission: "peer",
    changesNothing: true,
    body: z.object({ from: schedulerId, runs: z.array(runId).max(bounds.jobsPerPull) }),
    response: z.object({}),
  },
} as const satisfies Record<string, Route>;

export type HostedView = z.output<typeof hostedView>;
export type HostedReservation = z.output<typeof reservationSchema>;
