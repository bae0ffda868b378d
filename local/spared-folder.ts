import { mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Log } from "../shared/contract/telemetry.ts";
import { codeOf } from "./service-error.ts";
import type { Spares } from "./tables/spares.ts";

/** A folder of small files `NAME.json`, each with a spare copy in the store. It is the copy that is synced. */
export class SparedFolder {
  constructor(
    private readonly folder: string,
    private readonly spares: Spares,
  ) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

  /** At start-up: makes each file equal to its copy, and copies each sound file that has none. */
  mend(log: Log): void {
    const copies = this.spares.all();
    for (const name of new Set([...copies.keys(), ...this.names()])) {
      const [text, copy] = [this.read(name), copies.get(name)];
      if (copy === undefined && isJson(text)) this.spares.keep(name, text);
      if (copy === undefined || copy === text) continue;
      if (text !== undefined && !isJson(text))
        log.warn(`${this.pathOf(name)} was damaged, and is put back from the store`);
      this.write(name, copy);
    }
  }

  names(): string[] {
    return readdirSync(this.folder).flatMap((file) => /^(.+)\.json$/.exec(file)?.[1] ?? []);
  }

  pathOf(name: string): string {
    return join(this.folder, `${name}.json`);
  }

  read(name: string): string | undefined {
    return readIfThere(this.pathOf(name));
  }

  write(name: string, text: string): void {
    const path = this.pathOf(name);
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
    this.spares.keep(name, text);
  }

  remove(name: string): void {
    rmSync(this.pathOf(name), { force: true });
    this.spares.drop(name);
  }
}

export function readIfThere(file: string): string | undefined {
  try {
    return readFileSync(file, "utf8");
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

function isJson(text: string | undefined): text is string {
  try {
    return JSON.parse(text ?? "") !== null;
  } catch {
    return false;
  }
}
