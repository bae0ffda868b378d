import { closeSync, existsSync, openSync, readFileSync, statSync } from "node:fs";
import { dirname, isAbsolute, join } from "node:path";
import { messageOf } from "../../shared/contract/errors.ts";
import { HOST_VARIABLES } from "../../shared/contract/protocol.ts";
import { markedEncoding } from "../../shared/rules/encoding.ts";
import type { Card } from "../../shared/rules/scheduling/card.ts";
import { makeFolder } from "../make-folder.ts";
import type { Job } from "./job.ts";
import { MARKS_VARIABLE, newMark } from "./marks.ts";
import type { Launch } from "./wrapper.ts";

/** All that a job inherits from `serve`. */
const INHERITED = ["PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TZ", "TMPDIR", "LD_LIBRARY_PATH"];

/** Linux allows one variable 128 KiB. */
const SECRET_BYTES = 64 * 1024;

export function nodeFiles(folder: string, index: number): Pick<Launch, "claimFile" | "logFile"> {
  return { claimFile: join(folder, `${index}.claim`), logFile: join(folder, `${index}.log`) };
}

/** Reads a node's secrets and makes its folders. */
export function prepareLaunch(job: Job, index: number, folder: string, cards: Card[]): Launch {
  const { plan, progress } = job;
  const { command = [], environment: own = [], secrets = [] } = plan.containers[index] ?? {};
  const { mark, marks } = newMark(dirname(folder));
  const environment: Record<string, string> = Object.fromEntries([
    ...INHERITED.filter((name) => name in process.env).map((name) => [name, process.env[name]]),
    ...own.map(({ name, value }) => [name, value]),
    ...secrets.map(({ name = "", valueFrom = "" }) => [name, readSecret(name, valueFrom)]),
    ["AWS_BATCH_JOB_ID", plan.multiNode ? `${plan.id}#${index}` : plan.id],
    ["AWS_BATCH_JOB_ATTEMPT", "1"],
    ["AWS_BATCH_JQ_NAME", plan.queue],
    [MARKS_VARIABLE, marks],
    // Even if empty: left unset, it would show the job every card, also those that the scheduler was told to leave.
    ["CUDA_VISIBLE_DEVICES", progress.nodes[index]?.devices.map((device) => cudaName(device, cards)).join(",") ?? ""],
  ]);
  // Otherwise CUDA numbers the fastest card first, and an index would not mean what it does to nvidia-smi.
  if (cards.length > 0) environment.CUDA_DEVICE_ORDER = "PCI_BUS_ID";
  if (plan.multiNode) {
    environment.AWS_BATCH_JOB_NODE_INDEX = String(index);
    environment.AWS_BATCH_JOB_NUM_NODES = String(plan.containers.length);
    environment.AWS_BATCH_JOB_MAIN_NODE_INDEX = String(plan.multiNode.mainNode);
    environment.AWS_BATCH_JOB_MAIN_NODE_PRIVATE_IPV4_ADDRESS = "127.0.0.1";
    environment[HOST_VARIABLES.masterPort] = String(plan.multiNode.port);
  }

  const output = environment[HOST_VARIABLES.output];
  if (output && isAbsolute(output)) makeFolder(output);
  const prefix = environment[HOST_VARIABLES.logPrefix];
  const copyTo = prefix && (plan.multiNode ? `${prefix}.${index}` : prefix);
  if (copyTo) {
    if (!isAbsolute(copyTo)) throw new Error(`the log folder must be an absolute path, not ${dirname(copyTo)}`);
    makeFolder(dirname(copyTo));
    // The wrapper could not tell anybody that these are not writable.
    for (const ending of ["out", "err"]) closeSync(openSync(`${copyTo}.${ending}`, "a"));
  }
  const files = nodeFiles(folder, index);
  // A job that is said to run has a log, however soon it is asked for.
  closeSync(openSync(files.logFile, "a"));
  const cwd = schedulersFolder() ?? (output && isAbsolute(output) ? output : folder);
  return { command, environment, cwd, mark, copyTo, ...files };
}

/** CUDA knows a MIG slice only by its UUID, and does not number the whole cards beside it as nvidia-smi does. */
function cudaName(index: number, cards: Card[]): string | number {
  const hasSlices = cards.some(({ uuid }) => uuid?.startsWith("MIG-"));
  return (hasSlices && cards.find((card) => card.index === index)?.uuid) || index;
}

/** Undefined once it is deleted, since every shell that started there would complain. */
function schedulersFolder(): string | undefined {
  try {
    return existsSync(process.cwd()) ? process.cwd() : undefined;
  } catch {
    return undefined;
  }
}

/** The file's text, without the byte-order mark and last newline that an editor adds. */
function readSecret(name: string, reference: string): string {
  try {
    if (!reference.startsWith("file:/")) throw new Error("only file:/PATH can be read on this machine");
    const path = reference.slice("file:".length);
    const file = statSync(path);
    if (!file.isFile() || file.size > SECRET_BYTES) throw new Error("it must be a plain file of at most 64 KB");
    const bytes = readFileSync(path);
    const text = new TextDecoder(markedEncoding(bytes), { fatal: true }).decode(bytes).replace(/\r?\n$/, "");
    // Checked here because spawn's own message would quote the value.
    if (text.includes("\0")) throw new Error("it holds a NUL character");
    return text;
  } catch (error) {
    throw new Error(`unable to read secret ${name} from ${reference}: ${messageOf(error)}`);
  }
}
