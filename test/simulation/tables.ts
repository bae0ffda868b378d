import type * as Dynamo from "@aws-sdk/client-dynamodb";
import { serviceError } from "../../local/service-error.ts";
import type { Attributes } from "../../shared/ports/dynamo-store.ts";

type Values = Attributes | undefined;

/** The expressions that `DynamoStore` uses. Any other is an error, so that a new one cannot go unnoticed. */
const CLAUSES: Record<string, (item: Attributes | undefined, values: Values) => boolean> = {
  "attribute_not_exists(pk)": (item) => !item,
  "revision = :read": (item, values) => item !== undefined && item.revision?.S === values?.[":read"]?.S,
  "revision = :own": (item, values) => item !== undefined && item.revision?.S === values?.[":own"]?.S,
};
const KEY_CONDITIONS = ["pk = :pk", "pk = :pk AND begins_with(sk, :prefix)"];
const DRAW = "SET #format = :format ADD drawn :one";

function unsupported(expression: string | undefined): never {
  throw new TypeError(`the simulated table does not know the expression ${expression}`);
}

/** DynamoDB in memory: synchronous, so that the clock alone orders calls, and far faster than dynalite. */
export class MemoryTables {
  private readonly partitions = new Map<string, Map<string, Attributes>>();

  constructor(
    private readonly onWrite: (pk: string, sk: string, item: Attributes | undefined) => void = () => {},
    /** Whether to leave one request of a batch unprocessed. */
    private readonly skips: () => boolean = () => false,
  ) {}

  getItem = ({ TableName, Key }: Dynamo.GetItemInput): Dynamo.GetItemOutput => ({ Item: this.read(TableName, Key) });

  putItem = (input: Dynamo.PutItemInput): object => {
    this.check(input, input.Item);
    return this.write(input.TableName, input.Item, input.Item);
  };

  deleteItem = (input: Dynamo.DeleteItemInput): object => {
    this.check(input, input.Key);
    return this.write(input.TableName, input.Key, undefined);
  };

  updateItem = ({ TableName, Key, UpdateExpression }: Dynamo.UpdateItemInput): Dynamo.UpdateItemOutput => {
    if (UpdateExpression !== DRAW) unsupported(UpdateExpression);
    const drawn = { N: String(Number(this.read(TableName, Key)?.drawn?.N ?? 0) + 1) };
    this.write(TableName, Key, { ...Key, drawn });
    return { Attributes: { drawn } };
  };

  query = (input: Dynamo.QueryInput): Dynamo.QueryOutput => {
    const { KeyConditionExpression: condition = "", ExpressionAttributeValues: values, Limit } = input;
    if (!KEY_CONDITIONS.includes(condition)) unsupported(condition);
    const partition = this.partition(input.TableName, values?.[":pk"]?.S);
    const [prefix = "", after] = [values?.[":prefix"]?.S, input.ExclusiveStartKey?.sk?.S];
    const forward = input.ScanIndexForward ?? true;
    const isWanted = (sk: string) => sk.startsWith(prefix) && (!after || (forward ? sk > after : sk < after));
    const keys = [...partition.keys()].filter(isWanted).sort();
    const Items = (forward ? keys : keys.reverse()).slice(0, Limit).map((sk) => partition.get(sk) as Attributes);
    const last = Items.length === Limit ? Items.at(-1) : undefined;
    return { Items, LastEvaluatedKey: last && ({ pk: last.pk, sk: last.sk } as Attributes) };
  };

  batchGetItem = ({ RequestItems = {} }: Dynamo.BatchGetItemInput): Dynamo.BatchGetItemOutput => {
    const [table = "", { Keys = [] } = {}] = Object.entries(RequestItems)[0] ?? [];
    const [done, left] = this.split(Keys, (key) => key);
    const Responses = { [table]: done.map((key) => this.read(table, key)).filter((item) => item !== undefined) };
    return { Responses, UnprocessedKeys: { [table]: { Keys: left } } };
  };

  batchWriteItem = ({ RequestItems = {} }: Dynamo.BatchWriteItemInput): Dynamo.BatchWriteItemOutput => {
    const [table = "", requests = []] = Object.entries(RequestItems)[0] ?? [];
    const keyOf = (request: Dynamo.WriteRequest) => request.PutRequest?.Item ?? request.DeleteRequest?.Key;
    const [done, left] = this.split(requests, keyOf);
    for (const request of done) this.write(table, keyOf(request), request.PutRequest?.Item);
    return { UnprocessedItems: { [table]: left } };
  };

  private split<R>(requests: R[], keyOf: (request: R) => Values): [done: R[], left: R[]] {
    const keys = new Set(requests.map(keyOf).map((key) => `${key?.pk?.S}\0${key?.sk?.S}`));
    if (keys.size < requests.length) {
      throw serviceError("ValidationException", "Provided list of item keys contains duplicates");
    }
    if (requests.length < 2 || !this.skips()) return [requests, []];
    return [requests.filter((_, index) => index % 2 === 1), requests.filter((_, index) => index % 2 === 0)];
  }

  private check(input: Dynamo.PutItemInput | Dynamo.DeleteItemInput, key: Values): void {
    const clauses = input.ConditionExpression?.split(" OR ").map((clause) => CLAUSES[clause] ?? unsupported(clause));
    const item = this.read(input.TableName, key);
    if (!clauses || clauses.some((holds) => holds(item, input.ExpressionAttributeValues))) return;
    throw serviceError("ConditionalCheckFailedException", "The conditional request failed");
  }

  private partition(table: string | undefined, pk: string | undefined): Map<string, Attributes> {
    const name = `${table}/${pk}`;
    const partition = this.partitions.get(name) ?? new Map();
    this.partitions.set(name, partition);
    return partition;
  }

  private read(table: string | undefined, key: Values): Attributes | undefined {
    return this.partition(table, key?.pk?.S).get(key?.sk?.S ?? "");
  }

  private write(table: string | undefined, key: Values, item: Attributes | undefined): object {
    const [pk = "", sk = ""] = [key?.pk?.S, key?.sk?.S];
    if (item) this.partition(table, pk).set(sk, item);
    else if (!this.partition(table, pk).delete(sk)) return {};
    this.onWrite(pk, sk, item);
    return {};
  }
}
