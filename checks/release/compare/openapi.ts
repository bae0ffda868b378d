import { type Comparison, type Direction, schemaBreaks } from "./json-schema.ts";
import { resolveRef, type Schema } from "./schema-alternatives.ts";

interface Message {
  $ref?: string;
  required?: boolean;
  content?: Record<string, { schema: Schema }>;
}

interface Operation {
  operationId: string;
  parameters?: { name: string; in: string; required?: boolean; schema: Schema }[];
  requestBody?: Message;
  responses: Record<string, Message>;
}

export interface OpenApi {
  paths: Record<string, Record<string, Operation>>;
}

type Documents = Comparison["documents"];

/** Each way in which today's API breaks a caller of the released one. */
export function openApiBreaks(released: OpenApi, today: OpenApi): string[] {
  return Object.entries(released.paths).flatMap(([path, operations]) =>
    Object.entries(operations).flatMap(([method, was]) => {
      const at = `${method.toUpperCase()} ${path}`;
      const is = today.paths[path]?.[method];
      return is ? operationBreaks(was, is, at, { released, today }) : `${at}: is gone`;
    }),
  );
}

function operationBreaks(was: Operation, is: Operation, at: string, documents: Documents): string[] {
  const message = (before: Message | undefined, after: Message | undefined, place: string, direction: Direction) =>
    messageBreaks(before, after, `${at} ${place}`, { direction, documents });
  return [
    // Generated clients and `client.call` name a route by it.
    ...(was.operationId === is.operationId ? [] : [`${at}: is no longer named ${was.operationId}`]),
    ...schemaBreaks(parametersOf(was), parametersOf(is), `${at} parameters`, { direction: "request", documents }),
    ...(is.requestBody?.required && !was.requestBody?.required ? [`${at} body: is now required`] : []),
    ...message(was.requestBody, is.requestBody, "body", "request"),
    ...Object.keys(was.responses).flatMap((code) => message(was.responses[code], is.responses[code], code, "response")),
  ];
}

/** Parameters follow the rules of an object's fields. */
function parametersOf({ parameters = [] }: Operation): Schema {
  const named = parameters.map((each) => ({ ...each, name: `${each.in}.${each.name}` }));
  return {
    type: "object",
    properties: Object.fromEntries(named.map(({ name, schema }) => [name, schema])),
    required: named.filter(({ required }) => required).map(({ name }) => name),
  };
}

function messageBreaks(was: Message | undefined, is: Message | undefined, at: string, how: Comparison): string[] {
  const contentOf = (message: Message | undefined, document: object) =>
    (message?.$ref ? resolveRef<Message>(message.$ref, document) : message)?.content ?? {};
  const today = contentOf(is, how.documents.today);
  return Object.entries(contentOf(was, how.documents.released)).flatMap(([type, { schema }]) =>
    today[type] ? schemaBreaks(schema, today[type].schema, at, how) : `${at}: ${type} is gone`,
  );
}
