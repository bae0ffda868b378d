import { formatDuration } from "../../shared/contract/units.ts";
import { commandLine } from "../text.ts";

/** What a job file of another scheduler asks for. */
export interface ForeignJob {
  /** Completes "this is …". */
  format: string;
  /** What holds its requests, such as "#SBATCH lines". */
  lines: string;
  /** The same requests, as flags of `run`. */
  flags: string[];
  /** The requests that no flag matches. */
  unmatched: string[];
  /** What a submit file runs. A script runs itself. */
  command?: string;
}

/** The flags for a request's value, or undefined if there are none. */
type Translations = Record<string, (value: string) => string[] | undefined>;

const as = (flag: string) => (value: string) => (value === "" ? undefined : [flag, value]);

function gpus(value: string): string[] | undefined {
  const [, type, count] = /^(?:([a-z][\w.-]*):)?(\d+)$/i.exec(value) ?? [];
  return count === undefined ? undefined : ["--gpus", count, ...(type ? ["--gpu-type", type] : [])];
}

/** Slurm's M, M:S, H:M:S, D-H, D-H:M and D-H:M:S. */
function timeout(value: string): string[] | undefined {
  const [, days, clock] = /^(?:(\d+)-)?(\d+(?::\d+){0,2})$/.exec(value) ?? [];
  const numbers = clock?.split(":").map(Number) ?? [];
  const units = days !== undefined || numbers.length === 3 ? ["h", "m", "s"] : ["m", "s"];
  const parts = [[Number(days), "d"], ...numbers.map((number, index) => [number, units[index]])];
  return as("--timeout")(parts.flatMap((part) => (part[0] ? part : [])).join(""));
}

function array(value: string): string[] | undefined {
  const [, last, most] = /^0-(\d+)(?:%(\d+))?$/.exec(value) ?? [];
  if (last === undefined) return ["--sweep", "id=ID,ID,..."];
  return ["--count", String(Number(last) + 1), ...(most ? ["--max-concurrent", most] : [])];
}

const SLURM: Translations = {
  "job-name": as("--name"),
  partition: as("--group"),
  account: as("--project"),
  "cpus-per-task": as("--cpus"),
  mem: as("--memory"),
  tmp: as("--disk"),
  chdir: as("--cwd"),
  nodes: (value) => (value === "1" ? [] : as("--nodes")(value)),
  gres: (value) => (value === "gpu" ? gpus("1") : value.startsWith("gpu:") ? gpus(value.slice(4)) : undefined),
  gpus,
  "gpus-per-node": gpus,
  time: timeout,
  array,
  dependency: (value) => (/^afterok(:\d+)+$/.test(value) ? ["--after", "ID"] : undefined),
  output: () => ["--log-dir", "DIR"],
  hold: () => ["--hold"],
};

const SLURM_LETTERS: Record<string, string> = {
  J: "job-name",
  p: "partition",
  A: "account",
  c: "cpus-per-task",
  D: "chdir",
  N: "nodes",
  G: "gpus",
  t: "time",
  a: "array",
  d: "dependency",
  o: "output",
  H: "hold",
};

const HTCONDOR: Translations = {
  request_cpus: as("--cpus"),
  request_gpus: as("--gpus"),
  request_memory: as("--memory"),
  // Only here is a bare number KiB.
  request_disk: (value) => as("--disk")(/^\d+$/.test(value) ? `${value}K` : value),
  gpus_minimum_memory: as("--gpu-memory"),
  initialdir: as("--cwd"),
  priority: as("--priority"),
  max_retries: as("--retries"),
  batch_name: as("--name"),
  docker_image: as("--image"),
  concurrency_limits: as("--limit"),
  allowed_execute_duration: (value) => (/^\d+$/.test(value) ? ["--timeout", formatDuration(Number(value))] : undefined),
  output: () => ["--log-dir", "DIR"],
  queue: (value) => (value === "" || value === "1" ? [] : /^\d+$/.test(value) ? ["--count", value] : undefined),
  executable: () => [],
  arguments: () => [],
};

const OTHER_SCRIPTS = [
  ["a PBS script", "#PBS", /^#PBS[ \t]+-/m],
  ["an LSF script", "#BSUB", /^#BSUB[ \t]+-/m],
  ["a Grid Engine script", "#$", /^#\$[ \t]+-[A-Za-z]/m],
] as const;

/** Requests stand at the top of a file. */
export const HEAD_CHARACTERS = 32 * 1024;

/** The directives of a script for Slurm or its like, if it has any. */
export function batchScriptIn(text: string): ForeignJob | undefined {
  const head = text.slice(0, HEAD_CHARACTERS);
  const options = [...head.matchAll(/^#SBATCH[ \t]+(-.*)/gm)].flatMap(([, line = ""]) => slurmOptions(line));
  if (options.length > 0)
    return { format: "a Slurm sbatch script", lines: "#SBATCH lines", ...translate(SLURM, options) };
  const [format, mark] = OTHER_SCRIPTS.find(([, , pattern]) => pattern.test(head)) ?? [];
  return format && { format, lines: `${mark} lines`, flags: [], unmatched: [] };
}

function slurmOptions(line: string): [string, string][] {
  const option = /(?:^|\s)(?:--([\w-]+)|-([A-Za-z]))(?:=|\s+(?!-))?("[^"]*"|'[^']*'|\S*)/g;
  return [...line.replace(/\s#.*/, "").matchAll(option)].map(([, long, letter = "", value = ""]) => [
    long ?? SLURM_LETTERS[letter] ?? letter,
    unquoted(value),
  ]);
}

export function submitFileIn(text: string): ForeignJob | undefined {
  const lines = text.slice(0, HEAD_CHARACTERS).matchAll(/^[ \t]*(?:([+\w.]+)[ \t]*=|(queue)\b(?![ \t]*:))(.*)/gim);
  const commands = [...lines].map(([, name, queue = "", value = ""]): [string, string] => [
    (name ?? queue).toLowerCase(),
    unquoted(value.trim()),
  ]);
  const given = new Map(commands);
  if (!given.has("executable") && !(given.has("queue") && given.size > 1)) return undefined;
  const command = `${given.get("executable") ?? "COMMAND"} ${given.get("arguments") ?? ""}`.trimEnd();
  return {
    format: "an HTCondor submit file",
    lines: "commands",
    ...translate(HTCONDOR, commands),
    command: command.replace(/\$\((process|procid)\)/gi, "{{index}}"),
  };
}

function unquoted(value: string): string {
  return value.replace(/^(["'])(.*)\1$/, "$2");
}

function translate(table: Translations, requests: [string, string][]): Pick<ForeignJob, "flags" | "unmatched"> {
  const found = [...new Map(requests)].map(([name, value]) => ({
    name,
    flags: Object.hasOwn(table, name) ? table[name]?.(value) : undefined,
  }));
  return {
    flags: found.flatMap(({ flags = [] }) => flags),
    unmatched: found.filter(({ flags }) => !flags).map(({ name }) => name),
  };
}

/** How to ask for the same here. */
export function matchingFlags({ flags, unmatched }: ForeignJob, command: string): string {
  const words = flags.length > 0 ? commandLine(flags) : "[--gpus N] [--cpus N] [--memory SIZE] [--timeout DURATION]";
  const rest = unmatched.length > 0 ? `\nNo flag matches: ${unmatched.slice(0, 20).join(", ")}.` : "";
  return `Give flags instead:\n  slotwise run ${words} -- ${command}${rest}`;
}
