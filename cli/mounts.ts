import { statSync } from "node:fs";
import { Refusal } from "../shared/contract/errors.ts";
import { partKey } from "../shared/contract/schema/fields.ts";
import { mountClash } from "../shared/rules/spec/folders.ts";
import { absolutePath } from "./absolute-path.ts";
import { asTyped, checked, splitPair } from "./values.ts";

/** Reads one `serve --mount NAME=PATH` on top of the earlier ones. */
export function addMount(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const label = asTyped("--mount", text);
  const [name, given] = splitPair("--mount", text, "NAME=PATH");
  checked(label, partKey, name);
  const clash = mountClash([...Object.keys(earlier), name]);
  if (clash) throw new Refusal(`${label}: ${clash}`);
  if (given === "") throw new Refusal(`${label}: expected NAME=PATH`);
  const path = absolutePath(given);
  if (isFolder(path)) return { ...earlier, [name]: path };
  const hint = given.endsWith(":ro")
    ? " Here a job is your own process, so only the folder's permissions keep it from writing."
    : "";
  throw new Refusal(`${label}: ${path} is not a folder.${hint}`);
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}
