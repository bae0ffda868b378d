import { stringify } from "yaml";
import type { Preview } from "../../shared/contract/api/views.ts";
import { safeLines } from "../text.ts";

/** The spec as a file that `run --file` takes. The caller is left out, since each submission brings its own. */
export function describePreview({ spec: { caller: _, ...spec } }: Preview): string {
  return safeLines(stringify(spec)).trimEnd();
}
