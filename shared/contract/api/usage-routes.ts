import * as z from "zod";
import { duration } from "../schema/fields.ts";
import { moneyRoutes } from "./money-routes.ts";
import type { Route } from "./route.ts";
import { attemptView, reservationView } from "./views.ts";

/** One attempt's stay in its slots. */
export const spanView = attemptView
  .pick({
    group: true,
    slots: true,
    gpus: true,
    cards: true,
    requeued: true,
    preempted: true,
    status: true,
    grantedAt: true,
    startedAt: true,
    endedAt: true,
  })
  .extend({
    id: z.string(),
    name: z.string(),
    user: z.string().nullable(),
    attempt: z.number(),
    peers: z.array(z.string()).optional().describe("Those that run any of its jobs. If they run all, it has no slots."),
  });

export const usagePage = z.object({
  spans: z.array(spanView).describe("A span replaces any earlier one with the same `id` and `attempt`."),
  restarted: z
    .boolean()
    .describe("The list begins again, as after a clean: forget the spans that earlier answers gave."),
  reservations: z.array(reservationView).describe("All that there are now."),
  now: z.string().describe("The scheduler's time, which is where an open span ends so far."),
  cursor: z.string().describe("Continues the list. Once `more` is false, it gives what has changed since."),
  more: z.boolean().describe("Whether to ask again at once."),
});

export const usageRoutes = {
  ...moneyRoutes,
  getUsage: {
    method: "GET",
    path: "/v1/usage",
    summary: "List which attempts have held which slots lately, and follow the changes",
    permission: "viewer",
    query: z
      .strictObject({
        window: duration(1).describe("How far back to look. The default is 24 hours."),
        cursor: z.string().max(8_192),
      })
      .partial(),
    response: usagePage,
  },
} as const satisfies Record<string, Route>;

export type SpanView = z.output<typeof spanView>;
export type UsagePage = z.output<typeof usagePage>;
