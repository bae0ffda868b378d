import { systemClock } from "../../local/clock.ts";
import { cli, cliJson } from "./cli.ts";
import { useLocal } from "./local.ts";

/** A time from the last hour that no timer in a test fires at. */
export function minutesAgo(minutes: number, now = START) {
  return new Date(now - minutes * 60_000).toISOString().replace(".000", "");
}
const START = Math.floor(Date.now() / 60_000) * 60_000 - 17_000;

/** Far enough away that only the test delivers firings. */
export const RARELY = { cron: "0 0 1 1 ? 2199" };

/**
 * A scheduler whose Lambda `pick` is the function `world.pick`, whose clock can be moved on, and whose calls to the
 * table and to Scheduler fail while `world.fails` says so.
 */
export async function useSchedules({ settings = {}, ...options } = {}) {
  const world = {
    calls: [] as any[],
    notifications: [] as string[],
    pick: (_firing): unknown => "job",
    fails: (_operation: string, _input: any): unknown => false,
    skew: 0,
  };
  const failing = (service) =>
    new Proxy(service, {
      get: (target, operation: string) => async (input) => {
        const fault = world.fails(operation, input);
        if (fault) throw fault instanceof Error ? fault : new Error(`${operation} is down`);
        return target[operation](input);
      },
    });
  const wrap = (services) => ({
    ...services,
    settings: { ...services.settings, ...settings, resolvers: { pick: "pick", ...services.settings.resolvers } },
    dynamo: failing(services.dynamo),
    scheduler: failing(services.scheduler),
    sns: { publish: async ({ Subject }) => world.notifications.push(Subject) },
    lambda: failing({
      async invoke(request) {
        if (request.FunctionName !== "pick") return services.lambda.invoke(request);
        world.calls.push(JSON.parse(request.Payload));
        return { Payload: Buffer.from(JSON.stringify(await world.pick(world.calls.at(-1)))) };
      },
    }),
  });
  const clock = { ...systemClock, now: () => Date.now() + world.skew };
  const h = await useLocal({ wrap, clock, store: "dynamodb", ...options });
  await h.client.groups.set("default", { parallel: 8 });
  const firings = async (name = "s") => (await h.client.schedules.get(name)).firings.toReversed();
  return {
    h,
    world,
    ...h.client,
    /** Oldest first. */
    firings,
    /** What EventBridge Scheduler does. */
    deliver: (scheduledTime: string, schedule = "s"): Promise<any> => h.handlers.resolver({ schedule, scheduledTime }),
    runIds: async () => (await h.call("listRuns", { query: { fold: true } })).runs.map(({ id }) => id).toReversed(),
    /** Resolves with the schedule's firings once `count` of them have this status. */
    untilFirings: (count: number, status: string, name = "s") =>
      h.until(async () => {
        const found = (await firings(name)).filter((firing) => firing.status === status);
        return found.length >= count && found;
      }),
    cli: (...args: string[]) => cli(args, { home: h.home }),
    json: (...args: string[]) => cliJson(args, { home: h.home }),
  };
}
