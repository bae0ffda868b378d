import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, realpathSync, symlinkSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { promisify } from "node:util";

/** The source of the release that users have, as `git archive` gives it. A clone without history can build it too. */
export const RELEASE = "checks/release/released.tar.gz";

/** Nothing here opens the dashboard. */
const PARTS = ["state-machine", "cli", "client", "functions", "cdk", "schemas", "types"];

/** A built package, reached as its users reach it: through `bin` and `exports`. */
export class Build {
  constructor(readonly root: string) {}

  get cli(): string {
    return join(this.root, this.json<{ bin: { slotwise: string } }>("package.json").bin.slotwise);
  }

  /** The declaration file of an entry of `exports`, such as `./cdk`. */
  typesOf(entry: string): string {
    const types = this.json<{ exports: Record<string, { types?: string }> }>("package.json").exports[entry]?.types;
    if (!types) throw new Error(`${this.root} exports no types for "${entry}".`);
    return join(this.root, types);
  }

  json<T>(file: string): T {
    return JSON.parse(readFileSync(join(this.root, file), "utf8"));
  }

  /** `require`, so that Node loads the bundle itself, and Vite does not rewrite it. */
  load<T>(specifier: string): T {
    return createRequire(join(this.root, "package.json"))(specifier);
  }
}

/** Unpacks the released commit into a new folder, and builds it with the repository's `node_modules`. */
export async function buildRelease(repository: string, folder: string): Promise<void> {
  mkdirSync(folder);
  execFileSync("tar", ["-xzf", join(repository, RELEASE), "-C", folder]);
  symlinkSync(realpathSync(join(repository, "node_modules")), join(folder, "node_modules"));
  await promisify(execFile)("npm", ["run", "build", "--", ...PARTS], { cwd: folder }).catch((error: Error) => {
    throw new Error(`The release does not build with today's node_modules. Is a package gone?\n${error.message}`);
  });
}
