import { createClient } from "../client/index.ts";
import { startLocal } from "../local/start.ts";
import type { Attributes } from "../shared/ports/dynamo-store.ts";
import type { DynamoService } from "../shared/ports/services.ts";
import { openDynalite } from "../test/support/dynalite.ts";
import { inScratch } from "./measure.ts";

/** What the handlers did, in the units that AWS bills. */
export interface Counts {
  tableCalls: number;
  conflicts: number;
  readUnits: number;
  writeUnits: number;
  /** By the size that DynamoDB bills, since the JSON of a large ledger is a fifth larger. */
  writeUnitsByPartition: Map<string, number>;
  /** By Lambda. */
  invocations: Map<string, number>;
  /** The Task states entered, in order. */
  steps: string[];
}

export function emptyCounts(): Counts {
  return {
    tableCalls: 0,
    conflicts: 0,
    readUnits: 0,
    writeUnits: 0,
    writeUnitsByPartition: new Map(),
    invocations: new Map(),
    steps: [],
  };
}

/** An item's JSON is a little larger than the size that DynamoDB bills, so this errs on the dear side. */
function units(item: unknown, bytes: number): number {
  return Math.max(1, Math.ceil((JSON.stringify(item) ?? "").length / bytes));
}

function billedBytes(item: Attributes = {}): number {
  return Object.entries(item).reduce((sum, [name, { S, N }]) => sum + name.length + Buffer.byteLength(S ?? N ?? ""), 0);
}

export function counting(dynamo: DynamoService, counts: () => Counts): DynamoService {
  const sum = (items: unknown[], bytes: number): number =>
    items.reduce<number>((total, item) => total + units(item, bytes), 0);
  const read = async <T>(call: Promise<T>, cost: (reply: T) => number): Promise<T> => {
    const reply = await call;
    counts().tableCalls++;
    counts().readUnits += cost(reply);
    return reply;
  };
  const write = <T>(call: Promise<T>, items: (Attributes | undefined)[]): Promise<T> => {
    const { writeUnitsByPartition } = counts();
    counts().tableCalls++;
    for (const item of items) {
      const [pk = "", spent] = [item?.pk?.S, Math.ceil(billedBytes(item) / 1024)];
      counts().writeUnits += units(item, 1024);
      writeUnitsByPartition.set(pk, (writeUnitsByPartition.get(pk) ?? 0) + spent);
    }
    call.catch(() => counts().conflicts++);
    return call;
  };
  return {
    getItem: (input) => read(dynamo.getItem(input), ({ Item }) => units(Item, 4096)),
    query: (input) => read(dynamo.query(input), ({ Items }) => units(Items, 4096)),
    batchGetItem: (input) =>
      read(dynamo.batchGetItem(input), ({ Responses = {} }) => 1 + sum(Object.values(Responses).flat(), 4096)),
    putItem: (input) => write(dynamo.putItem(input), [input.Item]),
    updateItem: (input) => write(dynamo.updateItem(input), [input.Key]),
    deleteItem: (input) => write(dynamo.deleteItem(input), [input.Key]),
    batchWriteItem: (input) =>
      write(
        dynamo.batchWriteItem(input),
        Object.values(input.RequestItems ?? {})
          .flat()
          .map(({ PutRequest, DeleteRequest }) => PutRequest?.Item ?? DeleteRequest?.Key),
      ),
  };
}

async function startCounted(home: string) {
  let counts = emptyCounts();
  const ended = new Map<string, () => void>();
  const quiet = (): void => undefined;
  const local = await startLocal({
    home,
    gpus: "none",
    // Handlers overlap, as they do on AWS.
    takeTurns: false,
    log: {
      info: (_message, fields) => ended.get(`${fields?.runId} ${fields?.status}`)?.(),
      warn: quiet,
      error: console.error,
    },
    dynamo: counting((await openDynalite()).dynamo, () => counts),
    onInvoke(name, event) {
      counts.invocations.set(name, (counts.invocations.get(name) ?? 0) + 1);
      if (name === "run-step") counts.steps.push((event as { step: string }).step);
    },
  });
  await local.recovered;
  return {
    local,
    client: createClient({ home, env: {} }),
    /** Asking the API would add to the counts, so the log is watched instead. */
    succeeded: (id: string): Promise<void> => new Promise((resolve) => ended.set(`${id} succeeded`, resolve)),
    async count(work: () => Promise<unknown>): Promise<Counts> {
      counts = emptyCounts();
      await work();
      await local.idle();
      return structuredClone(counts);
    },
  };
}

export type Counted = Awaited<ReturnType<typeof startCounted>>;

export function withCounted<T>(work: (scheduler: Counted) => Promise<T>): Promise<T> {
  return inScratch(async (home) => {
    const scheduler = await startCounted(home);
    return work(scheduler).finally(scheduler.local.close);
  });
}
