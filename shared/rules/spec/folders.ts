import { quote, Refusal, unknownName } from "../../contract/errors.ts";
import type { Environment } from "../../contract/schema/fields.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Hosted } from "../peers/hosted.ts";

// The folders that a job finds under the same variables in both modes.

export const NO_OUTPUTS = "this deployment has no output folders. Deploy it with `outputFileSystem: true`.";

/** Outputs nest as ids do, so a sweep's or pipeline's holds those of its runs. */
export function outputPath(runId: string): string {
  return runId.replaceAll(".", "/");
}

/** The run whose output folder this one has. A peer's job may go on in that of the job before it. */
export function folderIdOf({ id, hosted }: { id: string; hosted?: Hosted }): string {
  return hosted?.folderOf ?? id;
}

export function outputDirOf({ outputs }: Settings, runId: string): string | undefined {
  return outputs && `${outputs.path}/${outputPath(runId)}`;
}

function mountVariable(name: string): string {
  return `SLOTWISE_MOUNT_${name.toUpperCase().replaceAll("-", "_")}`;
}

export function mountVariables({ mounts = {} }: Settings, names: string[] = []): Environment {
  const wanted = Object.entries(mounts).filter(([name]) => names.includes(name));
  return Object.fromEntries(wanted.map(([name, { path }]) => [mountVariable(name), path]));
}

export function checkMounts({ mounts = {}, hostProcesses }: Settings, names: string[] = []): void {
  const unknown = names.find((name) => !Object.hasOwn(mounts, name));
  if (unknown === undefined) return;
  const advice = hostProcesses ? `\`slotwise serve --mount ${unknown}=PATH\`` : "The deployment's `mounts` setting";
  throw new Refusal(`mounts: ${unknownName("mount", unknown, Object.keys(mounts)).message} ${advice} adds it.`);
}

/** Why a scheduler cannot have all of these mounts, if it cannot. */
export function mountClash(names: string[]): string | undefined {
  const owners = new Map<string, string>();
  for (const name of names) {
    const variable = mountVariable(name);
    const other = owners.get(variable);
    if (other) return `${quote(other)} and ${quote(name)} would both become ${variable}`;
    owners.set(variable, name);
  }
  return undefined;
}
