import type { Command } from "commander";
import type { Client, Spec } from "../../client/index.ts";
import type { Preview, SetView, Submission } from "../../shared/contract/api/views.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import type { GitState } from "../../shared/contract/schema/git.ts";
import { isFailure } from "../../shared/contract/schema/status.ts";
import { counted } from "../../shared/contract/units.ts";
import { connect, jobHostOf } from "../connect.ts";
import { logsOf, waitForAll, writeLogs } from "../follow.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, printJson, report, safe, wantsJson, warn } from "../output.ts";
import { readId } from "../selection.ts";
import { withCaller } from "../spec/caller.ts";
import { commandWords } from "../spec/command-words.ts";
import {
  addConcurrencyFlags,
  type ConcurrencyOptions,
  concurrencyLimit,
  sizeLimit,
  withLimit,
} from "../spec/concurrency.ts";
import { addSpecFlags, namesWork, namingFlags, specFromFlags } from "../spec/flags.ts";
import { Folders } from "../spec/folders.ts";
import { earlierSpec, layOverEarlier } from "../spec/from.ts";
import { gitStateOf } from "../spec/git.ts";
import { warnOfDirectives } from "../spec/warnings.ts";
import { countsText } from "../views/entries.ts";
import { bestText } from "../views/reported.ts";

interface Options extends ConcurrencyOptions {
  wait?: boolean;
  key?: string;
  dryRun?: boolean;
  from?: string;
}

export function register(program: Command): void {
  const command = program
    .command("run")
    .description("Queue a command, a sweep or a pipeline, and print its id")
    .usage("[flags] -- command [args...]")
    .argument("[command...]", "The program and its arguments, passed on exactly")
    .passThroughOptions()
    .option("--from <id>", "Start from the spec, parameters and seed of this run, sweep or pipeline", readId)
    .option("--wait", "Stream the logs, and exit 0 only if it succeeds")
    .option("--key <key>", "Submit once only, however often this key is given")
    .option("--dry-run", "Check and print the spec without submitting it")
    .addHelpText(
      "after",
      examples(
        "run --gpus 1 --timeout 2h -- python train.py --epochs 3",
        "run --upload . --gpus 1 -- python train.py",
        "run --sweep lr=1e-3,1e-4 --seed -- python train.py --lr {{param.lr}}",
        "run --count 40 --sample 'lr=log(1e-5,1e-1)' --goal max:acc --prune -- python train.py --lr {{param.lr}}",
        "run --from 42.7 --param epochs=100",
        "run --wait --shell 'nvidia-smi | head'",
        "run --at cloud --upload . --gpus 8 -- python train.py",
        "run --file pipeline.yaml",
      ),
    );
  addConcurrencyFlags(addSpecFlags(command)).action(run);
}

async function run(words: string[], options: Options, command: Command): Promise<void> {
  const client = connect();
  const host = await jobHostOf(client);
  const folders = new Folders(client, options);
  const typed = await specFromFlags(command, commandWords(command, words), { ...host, folders });
  const earlier = options.from === undefined ? undefined : await earlierSpec(client, options.from, host);
  if (!earlier && !namesWork(typed)) {
    throw new Refusal(
      "there is nothing to run. Give a command after --, or --shell, --task, --from or a --file that has one.",
    );
  }
  await folders.settle(typed, earlier && (async () => earlier));
  const spec = earlier ? layOverEarlier(earlier, typed) : withCaller(typed, host);
  warnOfDirectives(spec, folders);
  if (options.dryRun) return showPreview(await namingFlags(command, preview(client, spec, options)));

  const git = await gitStateOf(await folders.sourcesOf(spec, host));
  const submission = await namingFlags(command, submit(client, spec, options, git));
  for (const warning of submission.warnings ?? []) warn(warning);
  if (options.wait) await attend(client, submission.id);
  else report({ id: submission.id }, () => submission.id);
}

async function preview(client: Client, spec: Spec, options: Options): Promise<Preview> {
  const limit = concurrencyLimit(spec, options);
  if (limit?.size === undefined) return client.runs.preview(limit ? withLimit(spec, limit.name) : spec);
  const checked = await client.runs.preview(spec);
  return { ...checked, spec: withLimit(checked.spec, limit.name) };
}

async function submit(client: Client, spec: Spec, options: Options, git?: GitState): Promise<Submission> {
  const limit = concurrencyLimit(spec, options);
  if (limit?.size !== undefined) {
    // A spec that will be refused must not resize the limit.
    await client.runs.preview(spec);
    await sizeLimit(client, limit.name, limit.size);
  }
  return client.runs.submit(limit ? withLimit(spec, limit.name) : spec, { key: options.key, git });
}

async function showPreview(checked: Preview): Promise<void> {
  const { describePreview } = await import("../views/preview.ts");
  report(checked, () => describePreview(checked));
  for (const warning of checked.warnings) warn(warning);
  if (!wantsJson()) note(`This would submit ${counted(checked.runs, "run")}.`);
}

function needText({ minSucceeded, reason, status }: SetView): string {
  return minSucceeded && reason && status !== "cancelled" ? `; ${minSucceeded} had to succeed` : "";
}

/** stdout gets only the logs, or under `--json` only the result. */
async function attend(client: Client, id: string): Promise<void> {
  const { stdout, stderr } = invocation();
  note(`Queued ${id}. Ctrl-C stops the waiting; \`slotwise cancel ${id}\` stops the work.`);
  const entry = await client.runs.get(id, { fold: true });
  const logs = logsOf(client, entry, { follow: true, fromFirstAttempt: true, isBestEffort: true });
  await writeLogs(id, logs, wantsJson() ? stderr : stdout);
  for (const ended of await waitForAll(client, [entry], { afterLogs: true })) {
    const detail = ended.kind === "run" ? isFailure(ended.status) && ended.reason : countsText(ended) + needText(ended);
    note(`${id} ${ended.status}${detail ? `: ${safe(detail)}` : "."}`);
    const best = ended.kind === "sweep" && bestText(ended);
    if (best) note(`The best is ${safe(best)}. \`slotwise results ${id}\` ranks them all.`);
    if (wantsJson()) printJson(ended);
  }
}
