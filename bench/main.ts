import { availableParallelism, cpus, loadavg } from "node:os";
import { measureBundles, measureCost } from "./cost.ts";
import { measureContention, measurePipelines } from "./scaling.ts";
import { comparePeers, measureLongQueues } from "./speed.ts";

const parts: Record<string, () => Promise<void>> = {
  peers: comparePeers,
  queues: measureLongQueues,
  cost: measureCost,
  bundles: measureBundles,
  contention: measureContention,
  pipelines: measurePipelines,
};

const wanted = process.argv.slice(2);
const unknown = wanted.find((name) => !Object.hasOwn(parts, name));
if (unknown !== undefined) {
  console.error(`error: unknown part "${unknown}". The parts are ${Object.keys(parts).join(", ")}.`);
  process.exit(2);
}

console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}, load ${loadavg()[0]}`);
for (const [name, measure] of Object.entries(parts)) if (wanted.length === 0 || wanted.includes(name)) await measure();
