import type { Finding, HealthView } from "../../contract/api/health-routes.ts";
import type { Settings } from "../../contract/settings.ts";
import type { Context } from "../../engine/context.ts";
import { describeQueues } from "../../ports/batch/queues.ts";
import type { AccountService, StorageService } from "../../ports/services.ts";
import { ok, problem, type Result, runCheck } from "../../rules/finding.ts";
import { checkPeers } from "../peers/check.ts";
import { checkDeadLetters } from "./dead-letters.ts";
import { checkFirings } from "./firings.ts";
import { checkBatchRoom, checkConcurrency } from "./headroom.ts";
import { checkPausedGroups, checkStuckJobs, type Waiting, waitingJobs } from "./jobs.ts";
import { checkQueues } from "./queues.ts";
import { checkQuotas } from "./quotas.ts";
import { checkTimers } from "./timers.ts";

/** Only reads, but for the id of a peer that answers for the first time. It runs with the API's role, so whoever may ask needs no rights of their own to Batch or the quotas. */
export async function checkHealth(context: Context): Promise<HealthView> {
  const { account, storage, settings } = context;
  const waiting = waitingJobs(context);
  const findings = await Promise.all([
    ...(account ? checkAccount(account, settings, waiting) : []),
    runCheck("jobs", async () => checkStuckJobs(context, await waiting)),
    runCheck("groups", () => checkPausedGroups(context)),
    runCheck("firings", () => checkFirings(context)),
    runCheck("peers", () => checkPeers(context)),
    ...(storage ? [runCheck("store", () => checkStore(storage)), runCheck("timers", () => checkTimers(context))] : []),
  ]);
  return { findings: findings.flat(), gpus: settings.hostProcesses ? cardsOf(settings) : null };
}

function checkAccount(account: AccountService, settings: Settings, waiting: Promise<Waiting[]>): Promise<Finding[]>[] {
  const queues = describeQueues(account, settings);
  // If the jobs cannot be read, their own check says so.
  const awaited = waiting.then(
    (all) => all.map(({ job }) => job.queue),
    () => [],
  );
  return [
    runCheck("quotas", async () => checkQuotas(account, await queues, new Set(await awaited), settings.aws.region)),
    runCheck("queues", async () => checkQueues(await queues, settings)),
    runCheck("batch-room", () => checkBatchRoom(account)),
    runCheck("lambda", () => checkConcurrency(account, settings.aws.region)),
    runCheck("dead-letters", () => checkDeadLetters(account, settings)),
  ];
}

function checkStore(storage: StorageService): Result[] {
  const failure = storage.failure();
  if (failure === undefined) return [ok("It takes writes.")];
  return [problem(`Every change is refused: ${failure}`, "`slotwise stop`, and then `slotwise serve --detach`.")];
}

/** Locally there is a class without a type for each size of card, holding every card of at least that size. */
function cardsOf({ classes }: Settings): number[] {
  const bySize = classes.filter(({ gpuType, gpuMemory }) => gpuType === undefined && gpuMemory > 0);
  const atLeast = (index: number): number => bySize[index]?.hosts[0]?.[0] ?? 0;
  return bySize.flatMap(({ gpuMemory }, index) => Array<number>(atLeast(index) - atLeast(index + 1)).fill(gpuMemory));
}
