import { FORMAT, keyItem, type Store } from "./table.ts";

/** A number that this counter has never given before, from 1. There may be gaps. */
export async function drawNumber(store: Store, counter: "runs" | "changes" | "tasks"): Promise<number> {
  const reply = await store.dynamo.updateItem({
    TableName: store.settings.stateTable,
    Key: keyItem({ pk: "counters", sk: counter }),
    UpdateExpression: "SET #format = :format ADD drawn :one",
    ExpressionAttributeNames: { "#format": "format" },
    ExpressionAttributeValues: { ":one": { N: "1" }, ":format": { N: String(FORMAT) } },
    ReturnValues: "UPDATED_NEW",
  });
  return Number(reply.Attributes?.drawn?.N);
}
