import type { AuditEntry } from "../shared/contract/api/people-routes.ts";
import { bounds } from "../shared/contract/bounds.ts";
import type { Call, Input } from "./call.ts";
import { pages } from "./pages.ts";

export type AuditFilter = Omit<Input<"listAudit">["query"], "cursor" | "limit">;

type UserSettings = Input<"setUser">["body"];

export function peopleMethods(call: Call) {
  return {
    whoami: () => call("whoami"),
    users: {
      list: async () => (await call("listUsers")).users,
      /** A local scheduler answers with their `token`, this once. */
      add: (name: string, settings: UserSettings = {}) => call("addUser", { body: { ...settings, name } }),
      /** Changes the given settings. null removes one. */
      set: (name: string, edit: UserSettings) => call("setUser", { params: { name }, body: edit }),
      /** Gives them a new `token`, and ends the old one. */
      rotate: (name: string) => call("rotateToken", { params: { name } }),
      remove: (name: string) => call("removeUser", { params: { name } }),
    },
    audit: {
      /** Who did what, newest first: all that matches, or the first `limit`. */
      async list({ limit = Infinity, ...filter }: AuditFilter & { limit?: number } = {}): Promise<AuditEntry[]> {
        const found: AuditEntry[] = [];
        const query = { ...filter, limit: Math.min(limit, bounds.pageSize) };
        for await (const { entries } of pages((cursor) => call("listAudit", { query: { ...query, cursor } }))) {
          if (found.push(...entries) >= limit) break;
        }
        return found.slice(0, limit);
      },
    },
  };
}
