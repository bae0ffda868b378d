import { isAdmin, STRANGER, turnOf, VIEWER } from "../team.ts";
import type { Check, Scene } from "./check.ts";

/**
 * A run belongs to whoever submitted it, a refusal changes nothing, and nobody acts beyond their role. That a member's
 * selection spares the runs of others is in `Asked`, and so is checked by each family that traces a kind of change.
 */
export function rights({ world, records, asked }: Scene): Check {
  const { team } = world;
  return {
    runWritten(before, run) {
      const owner = run.given.env?.OWNER ?? undefined;
      if (run.user !== owner || (run.isNamed ? run.user : undefined) !== turnOf(team, owner))
        world.fail(`owner: run ${run.id} of ${owner} is stored as ${run.user}'s, ${run.isNamed ? "" : "un"}named`);
      const [was, is] = [before, run].map((each) => each?.attempts.at(-1)?.requeue);
      if (is && !was && (is.by ?? is.budget) === undefined && asked.forRun(run.id, "requeue").length === 0)
        world.fail(`requeue: run ${run.id} was requeued unasked`);
    },

    answered({ by, method, path, body, status, changes }) {
      if (status === 403) {
        world.count("requests forbidden");
        if (changes.length > 0) world.fail(`refusal: ${method} ${path} was forbidden after ${changes[0]}`);
        return;
      }
      if (status >= 400 || isAdmin(team, by)) return;
      const ids = [...(body.ids ?? []), ...(/^\/runs\/(.+)/.exec(path)?.slice(1) ?? [])];
      const isOthers = ids.some((id) => (records.entries.get(id)?.user ?? by) !== by);
      const isWithinRole = by !== VIEWER && /^\/(runs|changes)/.test(path) && !isOthers;
      if (by === STRANGER || (method !== "GET" && !isWithinRole))
        world.fail(`role: ${by} was allowed ${method} ${path} ${JSON.stringify(body)}`);
    },
  };
}
