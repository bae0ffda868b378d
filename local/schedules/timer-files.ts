import { join } from "node:path";
import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import { SparedFolder } from "../spared-folder.ts";
import { NO_SPARES, type Spares } from "../tables/spares.ts";
import type { Timer } from "./timer.ts";

const FORMAT = 1;

/** One file for each timer, so that a firing rewrites only its own and damage to one spares the rest. */
export class TimerFiles {
  private readonly files: SparedFolder;

  constructor(home: string, spares: Spares = NO_SPARES) {
    this.files = new SparedFolder(join(home, "timers"), spares);
  }

  load(log: Log): Map<string, Timer> {
    this.files.mend(log);
    const timers = new Map<string, Timer>();
    for (const name of this.files.names()) {
      const path = this.files.pathOf(name);
      let stored: Timer & { format: number };
      try {
        stored = JSON.parse(this.files.read(name) ?? "");
        if (!stored.format) throw new Error("it has no format");
      } catch (error) {
        log.warn(`${path} is damaged (${messageOf(error)}), so its timer is set again from its schedule`);
        continue;
      }
      const { format, ...timer } = stored;
      if (format > FORMAT) throw new Error(`${path} has format ${format}; this release reads up to ${FORMAT}`);
      timers.set(name, timer);
    }
    return timers;
  }

  save(name: string, timer: Timer): void {
    this.files.write(name, JSON.stringify({ format: FORMAT, ...timer }));
  }

  remove(name: string): void {
    this.files.remove(name);
  }
}
