import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Client } from "slotwise";
import { afterAll, beforeAll } from "vitest";
import { Build, buildRelease } from "./build.ts";
import type { OpenApi } from "./compare/openapi.ts";
import { serve } from "./processes.ts";

export interface Setting {
  released: Build;
  today: Build;
  scratch: string;
}

/** Both builds, for the tests of one file. */
export function useBuilds(): Setting {
  const scratch = realpathSync(mkdtempSync(join(tmpdir(), "slotwise-release-")));
  const today = new Build(fileURLToPath(new URL("../..", import.meta.url)));
  const released = new Build(join(scratch, "released"));
  beforeAll(() => buildRelease(today.root, released.root));
  afterAll(() => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
  return { released, today, scratch };
}

/** A scheduler of this build, for the tests of one suite. */
export function useScheduler(build: Build, home: string): void {
  beforeAll(() => serve(build, home));
}

export function clientOf(build: Build, home: string): Client {
  return build.load<typeof import("slotwise")>("slotwise").createClient({ home, env: {} });
}

/** The document that this build's scheduler serves. */
export async function openApiOf(build: Build, home: string): Promise<OpenApi> {
  const stop = await serve(build, home);
  const request = clientOf(build, home).transport.send({ method: "GET", path: "/v1/openapi.json" });
  return JSON.parse((await request.finally(stop)).body.toString());
}
