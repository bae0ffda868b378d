import type { Check, Scene } from "./check.ts";

/** Resolved once: a firing, an idempotency key or a console execution makes one call and one run at most. */
export function once({ world, records }: Scene): Check {
  const resolved = new Set<string>();
  const created = new Set<string>();
  const causes = new Map<string, string>();
  return {
    resolverCalled({ schedule, scheduledTime, event, id }) {
      world.count("resolver calls");
      // Only its id tells one firing from the console from another.
      const firing = `${schedule} for ${event?.id ?? (id.includes("~") ? id : scheduledTime)}`;
      if (resolved.has(firing)) world.fail(`resolved once: the resolver was called twice by ${firing}`);
      resolved.add(firing);
    },
    entryWritten(before, after) {
      if (before || after?.path.length !== 0) return;
      const { id, origin } = after;
      if (created.has(id)) world.fail(`resolved once: ${id} was created again after it was cleaned`);
      created.add(id);
      const cause = origin?.firing ?? (after.kind === "run" ? after.given.name : after.name) ?? "";
      const first = causes.get(cause) ?? id;
      // A key is free again once its run has outlived the retention.
      const isFree = !origin && world.retention > 0 && (records.entries.get(first)?.removing ?? true);
      if (first !== id && !isFree) world.fail(`resolved once: ${cause} made a second run, ${id}`);
      causes.set(cause, id);
    },
  };
}
