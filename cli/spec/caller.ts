import type { Spec } from "../../shared/contract/schema/spec.ts";
import { invocation } from "../invocation.ts";

/** All that is kept of the submitter's environment. `docs/cli.md` lists them for users. */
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

/** What lets a job on this machine start as it would from the submitter's shell. */
export function caller(): NonNullable<Spec["caller"]> {
  const { cwd, env } = invocation();
  const set = CALLER_VARIABLES.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]]));
  return { cwd, env: Object.fromEntries(set) };
}
