import type { Check, Scene } from "./check.ts";

/** Only a `clean` or the retention removes anything, and the retention removes everything in the end. */
export function retention({ world, records, asked }: Scene): Check {
  const hasExpired = (since = Infinity): boolean => world.retention > 0 && world.clock.now() - since >= world.retention;
  return {
    entryWritten(before, after) {
      if (before?.path.length !== 0 || before.removing || (after && !after.removing)) return;
      if (hasExpired(before.endedAt)) world.count("expiries");
      else if (asked.forRun(before.id, "clean").length === 0)
        world.fail(`retention: ${before.id} was removed early and unasked`);
    },
    firingWritten(before, after) {
      if (before && !after && !(before.closed && hasExpired(before.receivedAt)))
        world.fail(`retention: firing ${before.id} was removed early`);
    },
    leftovers() {
      if (world.retention === 0) return [];
      return [...records.entries.keys(), ...records.firings.keys()].map((id) => `${id} has outlived the retention`);
    },
    settled() {
      for (const [key, submission] of records.results)
        if (!records.entries.has(submission)) world.fail(`retention: ${key} was left behind`);
      for (const [stream, expiresAt] of records.streamExpiries) {
        if (expiresAt === undefined) world.fail(`retention: the item of the stream ${stream} never expires`);
        else if (expiresAt < world.clock.now()) world.fail(`retention: the item of the stream ${stream} expires early`);
      }
    },
  };
}
