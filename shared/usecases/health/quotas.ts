import pMap from "p-map";
import { isNamed } from "../../contract/errors.ts";
import type { Queue } from "../../ports/batch/queues.ts";
import type { AccountService } from "../../ports/services.ts";
import { couldNotCheck, ok, problem, type Result, unknown, warning } from "../../rules/finding.ts";

/** The codes of EC2's vCPU quotas, by the instance types that count against them. The first match wins. */
const QUOTAS = [
  { types: /^(g|vt)\d/, onDemand: "L-DB2E81BA", spot: "L-3819A6DF" },
  { types: /^p5/, onDemand: "L-417A185B", spot: "L-C4BD4855" },
  { types: /^p\d/, onDemand: "L-417A185B", spot: "L-7212CCBC" },
  { types: /^default_/, onDemand: "L-1216C47A", spot: "L-34B43A08" },
];

/** Where P5 has no Spot quota of its own, it shares that of the other P families. */
const SHARED_QUOTAS: Record<string, string> = { "L-C4BD4855": "L-7212CCBC" };

interface Quota {
  code: string;
  name: string;
  vCpus: number;
}

/** `awaited` names the queues in which a job is waiting for a host. */
export async function checkQuotas(
  account: AccountService,
  queues: Queue[],
  awaited: Set<string | undefined>,
  region: string,
): Promise<Result[]> {
  const codes = [...new Set(queues.flatMap((queue) => codeOf(queue) ?? []))];
  const results = queues
    .filter((queue) => !codeOf(queue))
    .map(({ name }) => unknown(`Cannot tell which quota limits ${name}.`, "Look under EC2 in Service Quotas."));
  const quotas = new Map<string | undefined, Quota>();
  const read = async (code: string): Promise<void> => {
    try {
      quotas.set(code, await readQuota(account, code));
    } catch (error) {
      results.push(couldNotCheck(error, `Could not read quota ${code}`));
    }
  };
  // Service Quotas allows only a few calls a second.
  await pMap(codes, read, { concurrency: 2 });

  const isShut = (queue: Queue): boolean => (quotas.get(codeOf(queue))?.vCpus ?? Infinity) < smallestHost(queue);
  const isMain = ({ spot, computeClass }: Queue): boolean => !spot && computeClass.gpuMemory > 0;
  const noGpuAtAll = queues.filter(isMain).every(isShut);
  for (const key of codes) {
    const quota = quotas.get(key);
    if (!quota) continue;
    const shut = queues.filter((queue) => codeOf(queue) === key && isShut(queue));
    const opening = `"${quota.name}" is ${quota.vCpus} vCPUs`;
    if (shut.length === 0) {
      results.push(ok(`${opening}.`));
      continue;
    }
    const classes = shut.map(({ computeClass }) => computeClass.name).join(", ");
    const summary = `${opening}, too few for one ${shut[0]?.spot ? "Spot " : ""}host of ${classes}.`;
    const wanted = Math.max(32, ...shut.map(smallestHost));
    const request = `\`aws service-quotas request-service-quota-increase --service-code ec2 --quota-code ${quota.code} --desired-value ${wanted} --region ${region}\``;
    // Few teams use every class, so a shut one needs mending only if it is wanted or nothing else is open.
    const hurts = shut.some((queue) => awaited.has(queue.name) || (noGpuAtAll && isMain(queue)));
    results.push(hurts ? problem(summary, `Ask for more: ${request}`) : warning(summary, `To use them: ${request}`));
  }
  return results;
}

async function readQuota(account: AccountService, code: string): Promise<Quota> {
  try {
    const { Quota } = await account.getServiceQuota({ ServiceCode: "ec2", QuotaCode: code });
    if (Quota?.Value === undefined) throw new Error("Service Quotas gave no value");
    return { code, name: Quota.QuotaName ?? code, vCpus: Quota.Value };
  } catch (error) {
    const shared = SHARED_QUOTAS[code];
    if (shared && isNamed(error, "NoSuchResourceException")) return readQuota(account, shared);
    throw error;
  }
}

function typesOf({ environment }: Queue): string[] {
  return environment?.computeResources?.instanceTypes ?? [];
}

function codeOf(queue: Queue): string | undefined {
  const quota = QUOTAS.find(({ types }) => types.test(typesOf(queue)[0] ?? ""));
  return queue.spot ? quota?.spot : quota?.onDemand;
}

/** In vCPUs. An `xlarge` has four, and is the smallest size of a G family. A P family counts by its 8-GPU host. */
function smallestHost(queue: Queue): number {
  const sizes = typesOf(queue).map((type) => {
    const size = /\.(\d*)xlarge$/.exec(type);
    if (size) return 4 * Number(size[1] || 1);
    if (type.startsWith("default_")) return 2;
    return type.startsWith("p") ? (queue.computeClass.hosts.at(-1)?.[1] ?? 4) : 4;
  });
  return Math.min(...sizes);
}
