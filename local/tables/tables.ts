import { DynamoDB } from "@aws-sdk/client-dynamodb";
import { messageOf } from "../../shared/errors.ts";
import type { DynamoService } from "../../shared/services.ts";
import { codeOf, serviceError } from "../service-error.ts";
import { openEngine } from "./engine.ts";

export const TABLE_NAMES = { stateTable: "slotwise-state", slotsTable: "slotwise-slots" } as const;

export interface Tables {
  dynamo: DynamoService;
  /** Why writes are refused, once the disk has failed one. */
  failure(): string | undefined;
  close(): Promise<void>;
}

interface WireRequest {
  headers: Record<string, string>;
  body: string | Uint8Array;
}

const READS = new Set(["GetItem", "Query", "BatchGetItem"]);

/** Both tables, through the SDK's client. With a folder they are on disk, and locked against other processes. */
export async function openTables(folder?: string): Promise<Tables> {
  const engine = await openEngine(Object.values(TABLE_NAMES), folder);
  let failure: string | undefined;

  async function handle({ headers, body }: WireRequest): Promise<{ response: object }> {
    const operation = (headers["x-amz-target"] ?? headers["X-Amz-Target"])?.split(".")[1] ?? "";
    // A failed write may leave half a record in LevelDB's log, and recovery would drop what was written behind it.
    if (failure && !READS.has(operation)) throw serviceError("StorageFailure", failure);
    try {
      const text = typeof body === "string" ? body : Buffer.from(body.buffer, body.byteOffset, body.length).toString();
      const reply = await engine.call(operation, JSON.parse(text));
      return { response: { statusCode: reply.status, headers: {}, body: Buffer.from(JSON.stringify(reply.body)) } };
    } catch (error) {
      if (codeOf(error) !== "LEVEL_IO_ERROR") throw error;
      const cause = /no space|quota/i.test(messageOf(error)) ? "the disk is full" : messageOf(error);
      failure = `cannot write to ${folder}: ${cause}. Mend that and restart \`slotwise serve\`; jobs keep running.`;
      throw serviceError("StorageFailure", failure);
    }
  }

  // The SDK is bundled, so its notice about future releases and Node 20 is nothing that a user could act on.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  const endpoint = { url: new URL("http://tables.invalid") };
  // With every setting given, the SDK reads no profile and looks nothing up.
  const client = new DynamoDB({
    region: "local",
    endpointProvider: () => endpoint,
    credentials: { accessKeyId: "local", secretAccessKey: "local" },
    defaultsMode: "standard",
    useFipsEndpoint: false,
    useDualstackEndpoint: false,
    accountIdEndpointMode: "disabled",
    cacheMiddleware: true,
    requestHandler: { handle } as never,
  });
  for (const entry of client.middlewareStack.identify()) {
    const [name = ""] = entry.split(" ");
    if (!/serializer/i.test(name)) client.middlewareStack.remove(name);
  }

  return {
    dynamo: {
      getItem: (input) => client.getItem(input),
      putItem: (input) => client.putItem(input),
      updateItem: (input) => client.updateItem(input),
      deleteItem: (input) => client.deleteItem(input),
      query: (input) => client.query(input),
      batchGetItem: (input) => client.batchGetItem(input),
      batchWriteItem: (input) => client.batchWriteItem(input),
    },
    failure: () => failure,
    close: () => engine.close(),
  };
}
