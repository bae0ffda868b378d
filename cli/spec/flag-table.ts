import { Refusal } from "../../shared/contract/errors.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { asTyped, readVariable, splitPair } from "../values.ts";

export interface SpecFlag {
  /** As commander takes it, such as `--gpus <n>`. */
  usage: string;
  help: string;
  /** Left out for a flag that does more than set one field. */
  field?: keyof Spec;
  /** The field's value. By default it is the flag's text, or true for a switch. */
  read?: (text: string, flag: string) => unknown;
}

const flag = (usage: string, field: SpecFlag["field"], help: string, read?: SpecFlag["read"]): SpecFlag => ({
  usage,
  field,
  help,
  read,
});

const list = (text: string) => text.split(",").map((item) => item.trim());
const entry = ([name, value]: [string, unknown]) => ({ [name]: value });

function folder(text: string, flag: string): string {
  if (text === "") throw new Refusal(`${flag} is empty. For this folder, give ${flag} .`);
  return text;
}

function limit(text: string): unknown {
  const at = text.indexOf(":");
  return at < 0 ? { [text]: 1 } : { [text.slice(0, at)]: text.slice(at + 1) };
}

function sweep(text: string, flag: string): unknown {
  const [name, values] = splitPair(flag, text, "NAME=VALUE1,VALUE2");
  // A stray comma would otherwise add runs.
  if (list(values).includes("")) throw new Refusal(`${asTyped(flag, text)}: one of the values is empty`);
  return { [name]: list(values) };
}

function sample(text: string, flag: string): unknown {
  const [name, distribution] = splitPair(flag, text, "NAME=DISTRIBUTION, such as 'lr=log(1e-5,1e-1)'");
  return { [name.trim()]: distribution };
}

/** The spec flags, under their headings in the help. */
export const SPEC_FLAGS: Record<string, SpecFlag[]> = {
  "What to run:": [
    flag("--shell <text>", "shell", "A line for sh -c, in place of a command"),
    flag("--setup <text>", "setup", "A line for sh that runs first, such as a pip install"),
    flag("--file <file>", undefined, "A spec or pipeline in YAML or JSON (- for stdin)"),
    flag("--task <id>", "task", "Start from a saved task"),
    flag("--name <name>", "name", "A label"),
    flag("--project <name>", "project", "The project it belongs to"),
    flag("--tag <tag>", "tags", "A tag (repeatable)"),
    flag("--image <image>", "image", "The container image (not used locally)"),
    flag("--upload <dir>", "upload", "Run in a copy of this folder, less what git ignores", folder),
    flag("--cwd <dir>", "cwd", "The folder to run in (default: the upload, or locally this one)"),
    flag("--mount <name>", "mounts", "A named folder, at $SLOTWISE_MOUNT_<NAME> (repeatable)", list),
    flag("--set <path=value>", undefined, "Set any spec field, or metadata.NAME (repeatable)"),
  ],
  "Environment:": [
    flag("--env <name[=value]>", "env", "A variable; a name alone copies yours (repeatable)", (text, flag) =>
      entry(readVariable(flag, text)),
    ),
    flag("--env-file <file>", undefined, "Variables from NAME=VALUE lines (repeatable)"),
    flag(
      "--secret <name=ref>",
      "secrets",
      "A variable from an ARN, secretsmanager:NAME, ssm:/PATH or file:PATH",
      (text, flag) => entry(splitPair(flag, text, "NAME=REFERENCE")),
    ),
  ],
  "Resources:": [
    flag("--cpus <n>", "cpus", "CPUs (default: 1)"),
    flag("--gpus <n>", "gpus", "GPUs (default: 0)"),
    flag("--memory <size>", "memory", "Memory, such as 16GB"),
    flag("--gpu-memory <size>", "gpuMemory", "Memory per GPU; alone it implies one GPU"),
    flag("--gpu-type <type>", "gpuType", "A GPU type or class, such as a100"),
    flag("--disk <size>", "disk", "Disk space"),
    flag("--shm <size>", "shm", "The size of /dev/shm"),
    flag("--nodes <n>", "nodes", "Nodes for distributed training"),
    flag("--spot", "spot", "Use Spot capacity"),
    flag("--spot-attempts <n>", "spotAttempts", "Move to On-Demand after this many interruptions"),
    flag("--max-price <usd>", "maxPrice", "The most to pay for an hour"),
  ],
  "Queueing:": [
    flag("--group <name>", "group", "The group to queue in (default: default)"),
    flag("--at <peer>", "at", "Run all of it at this peer; --upload takes your code along"),
    flag("--slots <n>", "slots", "Slots of the group to take (default: 1)"),
    flag("--priority <n>", "priority", "Higher starts first (default: 0)"),
    flag("--limit <name[:weight]>", "limits", "Take from a named limit (repeatable)", limit),
    flag("--after <id>", "after", "Start once this run has succeeded (repeatable)", list),
    flag("--always", "always", "With --after: start once those have ended, however they did"),
    flag("--delay <duration>", "delay", "Start no sooner than this"),
    flag("--hold", "hold", "Start only after `slotwise release`"),
    flag("--max-wait <duration>", "maxWait", "Give up if it has not started by then"),
    flag("--preemptible", "preemptible", "May be stopped and queued again, for a higher priority or a reservation"),
  ],
  "Sweeps:": [
    flag("--count <n>", "count", "Make this many runs, with {{index}} from 0"),
    flag("--sweep <name=v1,v2>", "sweep", "A run for each value of {{param.NAME}} (repeatable)", sweep),
    flag(
      "--sample <name=dist>",
      "sample",
      "Draw {{param.NAME}} from log(a,b), uniform(a,b), int(a,b) or choice(x,y) (repeatable)",
      sample,
    ),
    flag("--param <name=value>", "params", "A value for {{param.NAME}} (repeatable)", (text, flag) =>
      entry(splitPair(flag, text)),
    ),
    flag("--seed", "seed", "Give each run its own {{seed}}"),
    flag("--seed-base <n>", "seedBase", "The first seed, which also fixes the draws (default: random)"),
    flag("--max-concurrent <n>", "maxConcurrent", "Run at most this many of them at once"),
    flag("--goal <max|min:name>", "goal", "The result that ranks the runs, such as max:acc"),
    flag("--prune", "prune", "Stop the runs that fall behind on the goal"),
    flag("--prune-after <step>", "pruneAfter", "The step at which runs are first compared (default: 1)"),
    flag("--prune-factor <n>", "pruneFactor", "One run in this many passes each comparison (default: 3)"),
    flag("--min-succeeded <n|n%>", "minSucceeded", "The sweep succeeds if this many runs do (default: all)"),
  ],
  "Failures and results:": [
    flag("--timeout <duration>", "timeout", "Running time per attempt (default: 7d)"),
    flag("--stall-timeout <duration>", "stallTimeout", "Time out after this long with no output"),
    flag("--grace <duration>", "grace", "Time between SIGTERM and SIGKILL when it is stopped (default: 30s)"),
    flag("--retries <n>", "retries", "Retries after a failure or timeout (default: 0)"),
    flag("--retry-delay <duration>", "retryDelay", "The first pause, which doubles (default: 1s)"),
    flag("--retry-memory <sizes>", "retryMemory", "Memory after each out-of-memory kill: 32GB,64GB", list),
    flag("--restart-on-worker-restart", "restartOnWorkerRestart", "Restart every worker when one is lost"),
    flag("--rendezvous", "rendezvous", "On AWS, have parties wait for each other's addresses"),
    flag("--skip-exit-code <n>", "skipExitCode", "An exit code that means there was nothing to do"),
    flag("--notify <error|end>", "notify", "Send a message on failure, or at any end"),
    flag("--log-dir <dir>", "logDir", "Also save each run's logs here"),
  ],
  "HTCondor names:": [
    flag("--request-cpus <n>", "cpus", "As --cpus"),
    flag("--request-gpus <n>", "gpus", "As --gpus"),
    flag("--request-memory <size>", "memory", "As --memory"),
    flag("--request-gpu-memory <size>", "gpuMemory", "As --gpu-memory"),
    flag("--logs-save-dir <dir>", "logDir", "As --log-dir"),
    flag("--job-bid <n>", "priority", "As --priority"),
    flag("--max-running-price <usd>", "maxPrice", "As --max-price"),
    flag("--num-processes <n>", "count", "As --count"),
    flag("--use-random-seed", "seed", "As --seed, and append --seed N to the command"),
    flag("--executable-args <text>", undefined, "More arguments, split as a shell would"),
  ],
};
