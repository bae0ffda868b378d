import { userInfo } from "node:os";
import { createClient } from "../../../../client/index.ts";
import { systemClock } from "../../../../local/clock.ts";
import { type HarnessOptions, useLocal } from "../../../support/local.ts";

export const LOGIN = userInfo().username;
export const HELD = { command: ["true"], hold: true };

/** A scheduler with the members alice and bob, whose clock can be moved on. `h` calls with the token in server.json. */
export async function useTeam(options: HarnessOptions = {}) {
  const world = { skew: 0 };
  const h = await useLocal({ clock: { ...systemClock, now: () => Date.now() + world.skew }, ...options });
  const holding = (token: string) => {
    const client = () => createClient({ url: h.local.url, env: { SLOTWISE_TOKEN: token } });
    const call = (name: string, input: object = {}): Promise<any> => (client().call as any)(name, input);
    return {
      token,
      call,
      submit: async (body: object = HELD, key?: string): Promise<string> => (await call("submitRun", { body, key })).id,
      change: (body: object) => call("changeRuns", { body }),
    };
  };
  const add = async (name: string, settings: object = {}) =>
    holding((await h.call("addUser", { body: { name, ...settings } })).token);
  const set = (name: string, body: object) => h.call("setUser", { params: { name }, body });
  const audit = async (query: object = {}) => (await h.call("listAudit", { query })).entries;
  return { h, world, holding, add, set, audit, alice: await add("alice"), bob: await add("bob") };
}

/** `STATUS message` of the refusal, or `accepted`. */
export function outcomeOf(request: Promise<unknown>): Promise<string> {
  return request.then(
    () => "accepted",
    (error) => `${error.status} ${error.message}`,
  );
}
