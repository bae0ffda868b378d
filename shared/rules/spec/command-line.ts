import { HOST_VARIABLES } from "../../contract/protocol.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Bootstrap } from "./bootstrap.ts";
import type { EffectiveSpec } from "./effective.ts";
import { fill, type TemplateValues } from "./templates.ts";

/** The exit code when the job's folder cannot be entered, as `env -C` has it. */
export const FOLDER_EXIT_CODE = 125;

const TORCH_PORT = 29_500;

/** Batch gives a node its number and the main node's address only once it runs. `PET_*` are torchrun's own flags. */
const NODE_SETUP = [
  'export RANK="$AWS_BATCH_JOB_NODE_INDEX" WORLD_SIZE="$AWS_BATCH_JOB_NUM_NODES"',
  'MASTER_ADDR="$AWS_BATCH_JOB_MAIN_NODE_PRIVATE_IPV4_ADDRESS"',
  `[ -n "$MASTER_ADDR" ] || MASTER_ADDR="$(PATH=$PATH:/usr/bin:/bin; hostname -i | cut -d' ' -f1)"`,
  `export MASTER_ADDR MASTER_PORT="\${MASTER_PORT:-\${${HOST_VARIABLES.masterPort}:-${TORCH_PORT}}}"`,
  'export PET_NNODES="$WORLD_SIZE" PET_NODE_RANK="$RANK" PET_MASTER_ADDR="$MASTER_ADDR" PET_MASTER_PORT="$MASTER_PORT"',
];

/** A setup that says `exit 0` must not pass for a command that succeeded. */
const SETUP_ENDED = `s=$?; echo "slotwise: the setup exited with $s, so the command was not run" >&2; exit $((s ? s : 1))`;

/** In the command's own shell, so that a virtual environment stays activated. It stops at the first line that fails. */
function userSetup(text: string): string[] {
  // A sourced script would read the bootstrap's arguments as its own.
  return ["set --", `trap '${SETUP_ENDED}' EXIT`, "set -e", `eval ${shellWord(text)}`, "set +e", "trap - EXIT"];
}

/** A job's own PATH may have no `sh`. An image may keep its `sh` anywhere, so there it is looked up while it can be. */
export function shellFor({ hostProcesses }: Settings, path: string | undefined): string {
  const isFound = !hostProcesses && (path === undefined || /(^|:)(\/usr)?\/bin\/?(:|$)|(^|:)\/busybox(:|$)/.test(path));
  return isFound ? "sh" : "/bin/sh";
}

/** The command for Batch: the user's own where Batch can carry it, otherwise the same through `sh`. */
export function commandLine(
  spec: EffectiveSpec,
  values: TemplateValues,
  upload?: Bootstrap,
  sh = "sh",
  rendezvous: string[] = [],
): string[] {
  const command = spec.command?.map((argument) => fill(argument, values)) ?? [sh, "-c", spec.shell ?? ""];
  const folder = upload ? spec.cwd && inUpload(spec.cwd) : (spec.cwd ?? spec.caller?.cwd);
  const setup = [
    ...(upload?.lines ?? []),
    ...(folder === undefined ? [] : [`cd -- ${shellWord(folder)} || exit ${FOLDER_EXIT_CODE}`]),
    ...(spec.nodes === undefined ? [] : NODE_SETUP),
    ...rendezvous,
    ...(spec.setup?.trim() ? userSetup(spec.setup) : []),
  ];
  const batchAccepts = command.every((argument) => argument !== "" && !argument.includes("Ref::"));
  if (setup.length === 0 && batchAccepts) return command;
  const script = [...setup, `exec ${command.map(shellWord).join(" ")}`].join("; ");
  return [sh, "-c", script, ...(upload ? ["slotwise", ...upload.arguments] : [])];
}

/** With a leading dot, `cd` does not search `CDPATH`. */
function inUpload(folder: string): string {
  return folder.startsWith("/") ? folder : `./${folder}`;
}

/** One word that `sh` reads back exactly, and in which Batch finds no `Ref::` to replace. */
function shellWord(text: string): string {
  return `'${text.replaceAll("'", "'\\''").replaceAll("Ref::", "Ref:'':")}'`;
}
