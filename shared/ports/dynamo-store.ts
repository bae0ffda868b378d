import type { AttributeValue, WriteRequest } from "@aws-sdk/client-dynamodb";
import { isNamed } from "../contract/errors.ts";
import { TTL_ATTRIBUTE } from "../contract/protocol.ts";
import { backOff, MOST_TRIES } from "./random.ts";
import type { DynamoService, Services } from "./services.ts";
import { Contention, FORMAT, type Item, type Key, type KeyRange, type Store, type TableName } from "./store.ts";

export type Attributes = Record<string, AttributeValue>;

export type DynamoServices = Pick<Services, "settings" | "clock" | "random"> & { dynamo: DynamoService };

/** The store on DynamoDB. */
export class DynamoStore implements Store {
  constructor(private readonly services: DynamoServices) {}

  async get(table: TableName, key: Key): Promise<Item | undefined> {
    const request = { TableName: this.name(table), Key: keyAttributes(key), ConsistentRead: true };
    const found = (await this.services.dynamo.getItem(request)).Item;
    return found && itemOf(found);
  }

  async getMany(table: TableName, keys: Key[]): Promise<Item[]> {
    const [only] = keys;
    if (only && keys.length === 1) return [await this.get(table, only)].filter((item) => item !== undefined);
    const name = this.name(table);
    const found: Item[] = [];
    await this.inBatches(name, keys.map(keyAttributes), 100, async (Keys) => {
      const reply = await this.services.dynamo.batchGetItem({
        RequestItems: { [name]: { Keys, ConsistentRead: true } },
      });
      found.push(...(reply.Responses?.[name] ?? []).map(itemOf));
      return reply.UnprocessedKeys?.[name]?.Keys ?? [];
    });
    return found;
  }

  put(table: TableName, item: Item, expected?: { revision?: string }): Promise<boolean> {
    const read = expected?.revision;
    const unchanged = read === undefined ? "attribute_not_exists(pk)" : "revision = :read";
    // The SDK repeats a write whose reply was lost, and that repeat must not fail against its own success.
    const condition = expected && {
      ConditionExpression: `${unchanged} OR revision = :own`,
      ExpressionAttributeValues: { ":own": { S: item.revision }, ...(read !== undefined && { ":read": { S: read } }) },
    };
    return conditionHeld(
      this.services.dynamo.putItem({ TableName: this.name(table), Item: attributesOf(item), ...condition }),
    );
  }

  putMany(table: TableName, items: Item[]): Promise<void> {
    const puts = items.map((item) => ({ PutRequest: { Item: attributesOf(item) } }));
    return this.writeMany(table, puts);
  }

  delete(table: TableName, key: Key, revision?: string): Promise<boolean> {
    const condition = revision !== undefined && {
      ConditionExpression: "revision = :read OR attribute_not_exists(pk)",
      ExpressionAttributeValues: { ":read": { S: revision } },
    };
    return conditionHeld(
      this.services.dynamo.deleteItem({ TableName: this.name(table), Key: keyAttributes(key), ...condition }),
    );
  }

  deleteMany(table: TableName, keys: Key[]): Promise<void> {
    const deletes = keys.map((key) => ({ DeleteRequest: { Key: keyAttributes(key) } }));
    return this.writeMany(table, deletes);
  }

  async range(table: TableName, pk: string, range: KeyRange): Promise<{ items: Item[]; next?: string }> {
    const reply = await this.services.dynamo.query({
      TableName: this.name(table),
      KeyConditionExpression: range.prefix ? "pk = :pk AND begins_with(sk, :prefix)" : "pk = :pk",
      ExpressionAttributeValues: { ":pk": { S: pk }, ...(range.prefix && { ":prefix": { S: range.prefix } }) },
      ExclusiveStartKey: range.after ? keyAttributes({ pk, sk: range.after }) : undefined,
      Limit: range.limit,
      ScanIndexForward: !range.reverse,
      ConsistentRead: true,
    });
    return { items: (reply.Items ?? []).map(itemOf), next: reply.LastEvaluatedKey?.sk?.S };
  }

  async drawNumber(counter: Key): Promise<number> {
    const reply = await this.services.dynamo.updateItem({
      TableName: this.name("stateTable"),
      Key: keyAttributes(counter),
      UpdateExpression: "SET #format = :format ADD drawn :one",
      ExpressionAttributeNames: { "#format": "format" },
      ExpressionAttributeValues: { ":one": { N: "1" }, ":format": { N: String(FORMAT) } },
      ReturnValues: "UPDATED_NEW",
    });
    return Number(reply.Attributes?.drawn?.N);
  }

  /** The highest number that the counter has given, or 0. */
  async lastDrawn(counter: Key): Promise<number> {
    const request = { TableName: this.name("stateTable"), Key: keyAttributes(counter), ConsistentRead: true };
    return Number((await this.services.dynamo.getItem(request)).Item?.drawn?.N ?? 0);
  }

  private name(table: TableName): string {
    return this.services.settings[table];
  }

  private writeMany(table: TableName, requests: WriteRequest[]): Promise<void> {
    const name = this.name(table);
    return this.inBatches(name, requests, 25, async (batch) => {
      const reply = await this.services.dynamo.batchWriteItem({ RequestItems: { [name]: batch } });
      return reply.UnprocessedItems?.[name] ?? [];
    });
  }

  /** `send` answers with the part of a batch that the table left unprocessed. */
  private async inBatches<R>(name: string, all: R[], size: number, send: (batch: R[]) => Promise<R[]>): Promise<void> {
    for (let start = 0; start < all.length; start += size) {
      let left = all.slice(start, start + size);
      for (let tries = 0; left.length > 0; tries++) {
        if (tries === MOST_TRIES) throw new Contention(`table ${name} is throttling`);
        await backOff(this.services, tries);
        left = await send(left);
      }
    }
  }
}

function keyAttributes({ pk, sk }: Key): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

function attributesOf({ key, format, revision, data, expiresAt }: Item): Attributes {
  return {
    ...keyAttributes(key),
    format: { N: String(format) },
    revision: { S: revision },
    data: { S: data },
    ...(expiresAt && { [TTL_ATTRIBUTE]: { N: String(Math.ceil(expiresAt / 1000)) } }),
  };
}

export function itemOf({ pk, sk, format, revision, data }: Attributes): Item {
  const key = { pk: pk?.S ?? "", sk: sk?.S ?? "" };
  return { key, format: Number(format?.N), revision: revision?.S ?? "", data: data?.S ?? "null" };
}

/** Whether the write went through, as opposed to failing its condition. */
async function conditionHeld(write: Promise<unknown>): Promise<boolean> {
  try {
    await write;
    return true;
  } catch (error) {
    if (isNamed(error, "ConditionalCheckFailedException")) return false;
    throw error;
  }
}
