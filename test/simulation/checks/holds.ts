import { isEnded } from "../../../shared/contract/schema/status.ts";
import { isBefore } from "../asked.ts";
import type { Check, Scene } from "./check.ts";

/** A held run is not granted until it is released or has ended, and no other run is held. */
export function holds({ world, asked }: Scene): Check {
  const submittedHeld = new Set<string>();
  return {
    runWritten(before, { id, given, status }) {
      if (!before && given.env?.HELD) submittedHeld.add(id);
      if (isEnded(status)) submittedHeld.delete(id);
      if (status !== "held" || before?.status === "held") return;
      world.count("holds traced");
      if (!submittedHeld.has(id) && asked.forRun(id, "hold").length === 0)
        world.fail(`hold: run ${id} was held unasked`);
    },
    granted({ id }) {
      const releases = asked.forRun(id, "release");
      if (submittedHeld.delete(id) && releases.length === 0)
        world.fail(`hold: run ${id} was submitted held, and started without a release`);
      for (const hold of asked.forRun(id, "hold")) {
        if (hold.isDone && hold.waiting.has(id) && releases.every((release) => isBefore(release, hold)))
          world.fail(`hold: run ${id} was held, and started without a release`);
      }
    },
  };
}
