import { isAbsolute } from "node:path";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { absolutePath } from "../absolute-path.ts";
import type { JobHost } from "../connect.ts";
import { invocation } from "../invocation.ts";
import { warn } from "../output.ts";
import { isGarbled } from "../process-text.ts";

/** All that is kept of the submitter's environment. `docs/environment.md` lists them for users. */
const CALLER_VARIABLES = [
  "PATH",
  "HOME",
  "USER",
  "LANG",
  "LC_ALL",
  "LD_LIBRARY_PATH",
  "PYTHONPATH",
  "PYTHONHOME",
  "VIRTUAL_ENV",
  "CONDA_PREFIX",
  "CONDA_DEFAULT_ENV",
];

/** Adds what lets a job start as it would from the submitter's shell, as far as that holds where it runs. */
export function withCaller(spec: Spec, { hostProcesses, isOwn, elsewhere }: JobHost): Spec {
  const place = spec.at === undefined ? elsewhere : `the peer ${spec.at}`;
  if (place && !namesFolder({ ...spec, at: undefined }, isAbsolute) && !spec.task && !(spec.at && spec.image)) {
    const advice = "Give --upload . or an absolute --cwd there.";
    warn(`${spec.at ? "it runs at" : "jobs run on"} ${place}, so this one will not start in your folder. ${advice}`);
  }
  if (!hostProcesses || spec.at !== undefined) return spec;
  const cwd = invocation().cwdFault && namesFolder(spec) ? undefined : absolutePath(".");
  return { ...spec, caller: { cwd, ...(isOwn && { env: callerVariables() }) } };
}

function namesFolder({ at, cwd, upload, steps, parties }: Spec, counts: (cwd: string) => boolean = Boolean): boolean {
  const parts = Object.values<Spec>(steps ?? parties ?? {});
  if (at !== undefined || upload !== undefined || (cwd !== undefined && counts(cwd))) return true;
  return parts.length > 0 && parts.every((part) => namesFolder(part, counts));
}

export function callerVariables(): Record<string, string> {
  const { env } = invocation();
  const set = CALLER_VARIABLES.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]]));
  for (const [name, value] of set) {
    if (isGarbled(`${name}=${value}`, "environ")) warn(`your ${name} is not valid UTF-8, so the job gets it changed`);
  }
  return Object.fromEntries(set);
}
