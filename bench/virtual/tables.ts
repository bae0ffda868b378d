import type * as Dynamo from "@aws-sdk/client-dynamodb";
import { serviceError } from "../../local/service-error.ts";
import type { Attributes } from "../../shared/ports/dynamo-store.ts";
import { SortedMap } from "./sorted-map.ts";

type Key = Attributes | undefined;

/** Sorts past every character of a key. */
const LAST = "\uffff";
const KEY_CONDITIONS = ["pk = :pk", "pk = :pk AND begins_with(sk, :prefix)"];
const DRAW = "SET #format = :format ADD drawn :one";

function unsupported(expression: string | undefined): never {
  throw new TypeError(`the benchmark's table does not know the expression ${expression}`);
}

/** The simulation's `MemoryTables` for millions of items: it keeps them sorted, and each as one string. */
export class LargeTables {
  private readonly partitions = new Map<string, SortedMap>();

  getItem({ TableName, Key }: Dynamo.GetItemInput): Dynamo.GetItemOutput {
    return { Item: this.read(TableName, Key) };
  }

  putItem(input: Dynamo.PutItemInput): object {
    this.check(input, input.Item);
    return this.write(input.TableName, input.Item, input.Item);
  }

  deleteItem(input: Dynamo.DeleteItemInput): object {
    this.check(input, input.Key);
    return this.write(input.TableName, input.Key, undefined);
  }

  updateItem({ TableName, Key, UpdateExpression }: Dynamo.UpdateItemInput): Dynamo.UpdateItemOutput {
    if (UpdateExpression !== DRAW) unsupported(UpdateExpression);
    const drawn = { N: String(Number(this.read(TableName, Key)?.drawn?.N ?? 0) + 1) };
    this.write(TableName, Key, { drawn });
    return { Attributes: { drawn } };
  }

  query(input: Dynamo.QueryInput): Dynamo.QueryOutput {
    const { KeyConditionExpression: condition = "", ExpressionAttributeValues: values, Limit } = input;
    if (!KEY_CONDITIONS.includes(condition)) unsupported(condition);
    const [pk = "", prefix = "", after] = [values?.[":pk"]?.S, values?.[":prefix"]?.S, input.ExclusiveStartKey?.sk?.S];
    const forward = input.ScanIndexForward ?? true;
    const edge = forward ? prefix : prefix + LAST;
    const start = after && (forward ? after > edge : after < edge) ? after : edge;
    const Items: Attributes[] = [];
    for (const [sk, packed] of this.partitions.get(`${input.TableName}/${pk}`)?.from(start, forward) ?? []) {
      if (sk === after) continue;
      if (!sk.startsWith(prefix)) break;
      if (Items.push(unpack(pk, sk, packed)) === Limit) return { Items, LastEvaluatedKey: keyOf(pk, sk) };
    }
    return { Items };
  }

  batchGetItem({ RequestItems = {} }: Dynamo.BatchGetItemInput): Dynamo.BatchGetItemOutput {
    const [table = "", { Keys = [] } = {}] = Object.entries(RequestItems)[0] ?? [];
    return { Responses: { [table]: Keys.map((key) => this.read(table, key)).filter((item) => item !== undefined) } };
  }

  batchWriteItem({ RequestItems = {} }: Dynamo.BatchWriteItemInput): Dynamo.BatchWriteItemOutput {
    const [table = "", requests = []] = Object.entries(RequestItems)[0] ?? [];
    for (const { PutRequest, DeleteRequest } of requests) {
      this.write(table, PutRequest?.Item ?? DeleteRequest?.Key, PutRequest?.Item);
    }
    return {};
  }

  private check(input: Dynamo.PutItemInput | Dynamo.DeleteItemInput, key: Key): void {
    if (input.ConditionExpression === undefined) return;
    const item = this.read(input.TableName, key);
    const holds = (clause: string): boolean => {
      if (clause === "attribute_not_exists(pk)") return !item;
      const name = /^revision = (:\w+)$/.exec(clause)?.[1] ?? unsupported(clause);
      return item !== undefined && item.revision?.S === input.ExpressionAttributeValues?.[name]?.S;
    };
    if (input.ConditionExpression.split(" OR ").some(holds)) return;
    throw serviceError("ConditionalCheckFailedException", "The conditional request failed");
  }

  private read(table: string | undefined, key: Key): Attributes | undefined {
    const [pk = "", sk = ""] = [key?.pk?.S, key?.sk?.S];
    const packed = this.partitions.get(`${table}/${pk}`)?.get(sk);
    return packed === undefined ? undefined : unpack(pk, sk, packed);
  }

  private write(table: string | undefined, key: Key, item: Attributes | undefined): object {
    const [name, sk = ""] = [`${table}/${key?.pk?.S}`, key?.sk?.S];
    const partition = this.partitions.get(name) ?? new SortedMap();
    this.partitions.set(name, partition);
    if (item) partition.set(sk, pack(item));
    else partition.delete(sk);
    return {};
  }
}

function keyOf(pk: string, sk: string): Attributes {
  return { pk: { S: pk }, sk: { S: sk } };
}

/** None of the parts can hold a line break: JSON escapes it. */
function pack({ drawn, format, revision, data }: Attributes): string {
  return drawn?.N ?? [format?.N, revision?.S, data?.S].join("\n");
}

function unpack(pk: string, sk: string, packed: string): Attributes {
  const [N = "", revision, data = ""] = packed.split("\n");
  if (revision === undefined) return { ...keyOf(pk, sk), drawn: { N } };
  return { ...keyOf(pk, sk), format: { N }, revision: { S: revision }, data: { S: data } };
}
