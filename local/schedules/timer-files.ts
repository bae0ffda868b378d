import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../shared/contract/errors.ts";
import type { Log } from "../../shared/contract/telemetry.ts";
import type { Timer } from "./timer.ts";

const FORMAT = 1;

/** One file for each timer, so that a firing rewrites only its own and damage to one spares the rest. */
export class TimerFiles {
  private readonly folder: string;

  constructor(home: string) {
    this.folder = join(home, "timers");
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
  }

  load(log: Log): Map<string, Timer> {
    const timers = new Map<string, Timer>();
    for (const file of readdirSync(this.folder).filter((name) => name.endsWith(".json"))) {
      const path = join(this.folder, file);
      let stored: Timer & { format: number };
      try {
        stored = JSON.parse(readFileSync(path, "utf8"));
        if (!stored.format) throw new Error("it has no format");
      } catch (error) {
        log.error(`${path} is damaged (${messageOf(error)}). Pause and resume its schedule to set the timer again.`);
        continue;
      }
      const { format, ...timer } = stored;
      if (format > FORMAT) throw new Error(`${path} has format ${format}; this release reads up to ${FORMAT}`);
      timers.set(file.slice(0, -".json".length), timer);
    }
    return timers;
  }

  save(name: string, timer: Timer): void {
    const path = join(this.folder, `${name}.json`);
    writeFileSync(`${path}.new`, JSON.stringify({ format: FORMAT, ...timer }));
    renameSync(`${path}.new`, path);
  }

  remove(name: string): void {
    rmSync(join(this.folder, `${name}.json`), { force: true });
  }
}
