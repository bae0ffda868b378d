import { availableParallelism, cpus, loadavg } from "node:os";
import { quote, Refusal } from "../shared/contract/errors.ts";
import { measureBundles, measureCost } from "./cost.ts";
import { measureLanes } from "./lanes.ts";
import { measureLogs } from "./logs.ts";
import { inScratch } from "./measure.ts";
import { measureMillion } from "./million.ts";
import { measureNews } from "./news.ts";
import { measureFlood } from "./results/flood.ts";
import { measurePruning } from "./results/pruning.ts";
import { measureRanking } from "./results/ranking.ts";
import { measureReportCost } from "./results/report-cost.ts";
import { measureContention, measurePipelines } from "./scaling.ts";
import { measureShares } from "./shares.ts";
import { comparePeers, measureLongQueues } from "./speed.ts";
import { measureTrace } from "./trace/replay.ts";

const parts: Record<string, { measure(args: string[]): Promise<void>; takes?: string }> = {
  peers: { measure: () => inScratch(comparePeers) },
  queues: { measure: () => inScratch(measureLongQueues) },
  logs: { measure: measureLogs },
  news: { measure: () => inScratch(measureNews) },
  cost: { measure: measureCost },
  results: {
    async measure() {
      for (const measure of [measurePruning, measureRanking, measureFlood, measureReportCost]) await measure();
    },
  },
  bundles: { measure: measureBundles },
  contention: { measure: measureContention },
  pipelines: { measure: measurePipelines },
  lanes: { measure: measureLanes, takes: "[SWEEPS...]" },
  shares: { measure: measureShares, takes: "[USERS...]" },
  trace: { measure: measureTrace, takes: "[FILE.csv]" },
  million: { measure: measureMillion, takes: "[RUNS...]" },
};

/** The parts to run, each with the words that follow its name. */
function readParts(words: string[]): Map<string, string[]> {
  const wanted = new Map<string, string[]>();
  let args: string[] | undefined;
  for (const word of words.length > 0 ? words : Object.keys(parts)) {
    if (Object.hasOwn(parts, word)) {
      const own: string[] = [];
      wanted.set(word, own);
      args = parts[word]?.takes ? own : undefined;
    } else if (args) args.push(word);
    else {
      const known = Object.entries(parts).map(([name, { takes }]) => (takes ? `${name} ${takes}` : name));
      throw new Refusal(`unknown part ${quote(word)}. The parts are ${known.join(", ")}.`);
    }
  }
  return wanted;
}

try {
  const wanted = readParts(process.argv.slice(2));
  console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}, load ${loadavg()[0]}`);
  for (const [name, args] of wanted) await parts[name]?.measure(args);
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  console.error(`error: ${error.message}`);
  process.exit(2);
}
