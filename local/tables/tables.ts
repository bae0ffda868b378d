import { messageOf } from "../../shared/contract/errors.ts";
import type { DynamoService } from "../../shared/ports/services.ts";
import { codeOf, serviceError } from "../service-error.ts";
import { openEngine } from "./engine.ts";

export const TABLE_NAMES = { stateTable: "slotwise-state", slotsTable: "slotwise-slots" } as const;

export interface Tables {
  dynamo: DynamoService;
  /** Why writes are refused, once the disk has failed one. */
  failure(): string | undefined;
  close(): Promise<void>;
}

const READS = new Set(["GetItem", "Query", "BatchGetItem"]);

/**
 * Both tables. With a folder they are on disk, and locked against other processes. The SDK's requests and replies are
 * DynamoDB's own JSON, so they go to dynalite as they are: its client would add a fifth to the cost of a run.
 */
export async function openTables(folder?: string): Promise<Tables> {
  const engine = await openEngine(Object.values(TABLE_NAMES), folder);
  let failure: string | undefined;

  async function call<Output>(operation: string, input: object): Promise<Output> {
    // A failed write may leave half a record in LevelDB's log, and recovery would drop what was written behind it.
    if (failure && !READS.has(operation)) throw serviceError("StorageFailure", failure);
    try {
      // A copy, because dynalite writes into its request.
      return (await engine.call(operation, JSON.parse(JSON.stringify(input)))) as Output;
    } catch (error) {
      if (codeOf(error) !== "LEVEL_IO_ERROR") throw error;
      const cause = /no space|quota/i.test(messageOf(error)) ? "the disk is full" : messageOf(error);
      failure = `cannot write to ${folder}: ${cause}. Mend that and restart \`slotwise serve\`; jobs keep running.`;
      throw serviceError("StorageFailure", failure);
    }
  }

  return {
    dynamo: {
      getItem: (input) => call("GetItem", input),
      putItem: (input) => call("PutItem", input),
      updateItem: (input) => call("UpdateItem", input),
      deleteItem: (input) => call("DeleteItem", input),
      query: (input) => call("Query", input),
      batchGetItem: (input) => call("BatchGetItem", input),
      batchWriteItem: (input) => call("BatchWriteItem", input),
    },
    failure: () => failure,
    close: () => engine.close(),
  };
}
