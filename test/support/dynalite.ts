import { createRequire } from "node:module";
import { Readable } from "node:stream";
import { serviceError } from "../../local/service-error.ts";
import { TABLE_NAMES } from "../../local/settings.ts";
import type { DynamoService } from "../../shared/ports/services.ts";

// dynalite without its HTTP server, which costs more than the work it carries and crashes on a disk error.

type Callback = (error: unknown, result?: unknown) => void;

interface Level {
  open(): Promise<void>;
  close(): Promise<void>;
  getSync(key: string): unknown;
  values(range: object): { nextv(most: number): Promise<unknown[]>; close(): Promise<void> };
  get(key: string, done: Callback): void;
  createValueStream(range: object): Readable;
}

interface Store {
  db: Level;
  tableDb: { put(name: string, table: object, done: Callback): void };
}

interface Validations {
  checkTypes(request: unknown, types: object): unknown;
  checkValidations(request: unknown, types: object, custom: unknown, store: Store): void;
}

export interface Engine {
  /** Answers a request of DynamoDB's JSON protocol. A refusal rejects under the name that the SDK would give it. */
  call(operation: string, request: unknown): Promise<unknown>;
  close(): Promise<void>;
}

const load = createRequire(import.meta.url);

/** Opens tables with the string keys `pk` and `sk`, in memory when there is no folder. */
export async function openEngine(tables: string[], folder?: string): Promise<Engine> {
  const store: Store = load("dynalite/db/index.js").create({ path: folder });
  const validations: Validations = load("dynalite/validations/index.js");
  const { db } = store;
  await db.open();
  // A read is far quicker than a trip through the thread pool.
  db.get = (key, done) =>
    void Promise.resolve(key)
      .then(db.getSync.bind(db))
      .then((item) => done(null, item), done);
  // dynalite's own stream never closes its iterator, so each query would keep memory and a snapshot for good.
  db.createValueStream = (range) => Readable.from(valuesIn(db, range));
  for (const name of tables) await promised((done) => store.tableDb.put(name, describeTable(name), done));

  const operations = new Map<string, (request: unknown, done: Callback) => void>();
  for (const name of ["GetItem", "PutItem", "UpdateItem", "DeleteItem", "Query", "BatchGetItem", "BatchWriteItem"]) {
    const file = `${name.charAt(0).toLowerCase()}${name.slice(1)}.js`;
    const { types, custom } = load(`dynalite/validations/${file}`);
    const action = load(`dynalite/actions/${file}`);
    operations.set(name, (request, done) => {
      const checked = validations.checkTypes(request, types);
      validations.checkValidations(checked, types, custom, store);
      action(store, checked, done);
    });
  }

  return {
    async call(name, request) {
      const operation = operations.get(name);
      if (!operation) throw serviceError("UnknownOperationException", name);
      try {
        return await promised((done) => operation(request, done));
      } catch (error) {
        const { body } = error as { body?: { __type: string; message?: string } };
        throw body ? serviceError(body.__type.replace(/^.*#/, ""), body.message ?? body.__type) : error;
      }
    },
    close: () => db.close(),
  };
}

/** Both tables as the SDK would give them. Its requests and replies are DynamoDB's own JSON, so they go as they are. */
export async function openDynalite(folder?: string): Promise<{ dynamo: DynamoService; close(): Promise<void> }> {
  const engine = await openEngine(Object.values(TABLE_NAMES), folder);
  // A copy, because dynalite writes into its request.
  const call = (operation: string) => (input: object) =>
    engine.call(operation, JSON.parse(JSON.stringify(input))) as Promise<never>;
  return {
    dynamo: {
      getItem: call("GetItem"),
      putItem: call("PutItem"),
      updateItem: call("UpdateItem"),
      deleteItem: call("DeleteItem"),
      query: call("Query"),
      batchGetItem: call("BatchGetItem"),
      batchWriteItem: call("BatchWriteItem"),
    },
    close: engine.close,
  };
}

async function* valuesIn(db: Level, range: { limit?: number }): AsyncGenerator<unknown> {
  const iterator = db.values(range);
  try {
    // Each batch is a trip through the thread pool, so none is asked for once the limit is reached.
    for (let read = 0; read !== range.limit; ) {
      const batch = await iterator.nextv(1_000);
      if (batch.length === 0) return;
      read += batch.length;
      yield* batch;
    }
  } finally {
    await iterator.close();
  }
}

/** What CreateTable would store, without its timer. */
function describeTable(name: string): object {
  return {
    TableName: name,
    TableStatus: "ACTIVE",
    AttributeDefinitions: ["pk", "sk"].map((AttributeName) => ({ AttributeName, AttributeType: "S" })),
    KeySchema: [
      { AttributeName: "pk", KeyType: "HASH" },
      { AttributeName: "sk", KeyType: "RANGE" },
    ],
  };
}

function promised(start: (done: Callback) => void): Promise<unknown> {
  return new Promise((resolve, reject) => start((error, result) => (error ? reject(error) : resolve(result))));
}
