import * as z from "zod";
import { name, toggle } from "../schema/fields.ts";
import { peerSchema } from "../schema/peer.ts";
import { findingView } from "./health-routes.ts";
import type { Route } from "./route.ts";

const forAdmins = z.string().nullable().describe("Only an admin is told.");

export const peerView = z.object({
  name: z.string(),
  url: z.string(),
  id: z.string().nullable().describe("Its own id, once it has answered."),
  tokenFile: forAdmins,
  tokenSecret: forAdmins,
  roleArn: forAdmins,
  hasCa: z.boolean().describe("Whether it has certificates of its own to be trusted by."),
});
export type PeerView = z.output<typeof peerView>;

const peerCheck = z.object({
  name: z.string(),
  findings: z.array(findingView),
  user: z.string().nullable().describe("Who this scheduler counts as there."),
  role: z.string().nullable().describe("null if it did not answer."),
  tasks: z.array(z.string()).nullable().describe("With the role peer: those that it may run there."),
});
export type PeerCheck = z.output<typeof peerCheck>;

const params = z.object({ name });
const warnings = z.array(z.string()).optional();

export const peerRoutes = {
  listPeers: {
    method: "GET",
    path: "/v1/peers",
    summary: "List the other schedulers that this one can send work to",
    permission: "viewer",
    response: z.object({ peers: z.array(peerView) }),
  },
  addPeer: {
    method: "PUT",
    path: "/v1/peers/{name}",
    summary: "Add a peer, or replace its address and credentials. One that does not answer is added with a warning",
    permission: "admin",
    params,
    body: peerSchema,
    response: peerView.extend({ replaced: z.boolean(), warnings }),
  },
  checkPeer: {
    method: "POST",
    path: "/v1/peers/{name}/check",
    summary: "Try a peer's address, certificate, credentials, version and clock. It answers 200 whatever it finds",
    permission: "admin",
    changesNothing: true,
    params,
    response: peerCheck,
  },
  removePeer: {
    method: "DELETE",
    path: "/v1/peers/{name}",
    summary: "Remove a peer that no live run needs, and take it out of groups' overflow",
    permission: "admin",
    params,
    query: z.strictObject({ force: toggle.describe("Even if runs need it. Their jobs there then fail.") }).partial(),
    response: z.object({ removed: z.string(), warnings }),
  },
} as const satisfies Record<string, Route>;
