import type { OutputPage, OutputPiece } from "../contract/api/output-routes.ts";
import { Refusal, type RefusalKind } from "../contract/errors.ts";
import { NO_OUTPUTS } from "../rules/spec/folders.ts";
import type { Services } from "./services.ts";

// Only something inside the VPC can reach EFS, and nothing inside it can reach the tables without a NAT gateway or an
// hourly endpoint. So one Lambda does nothing but this, and all that it needs comes and goes in its invocations.

/** Each `folder` is a path from the root of the outputs. */
export type OutputsEvent =
  | { call: "prepare"; folder: string; setAsideAs?: string }
  | { call: "list"; folder: string; cursor?: string; limit: number }
  | { call: "read"; folder: string; path: string; offset: number };

interface Answers {
  prepare: null;
  /** null if there is no such folder. */
  list: OutputPage | null;
  read: OutputPiece;
}

export type OutputsReply = { answer: Answers[keyof Answers] } | { refusal: string; kind: RefusalKind };

/** Every call may be repeated. */
export async function askOutputs<Event extends OutputsEvent>(
  { lambda, settings }: Pick<Services, "lambda" | "settings">,
  event: Event,
): Promise<Answers[Event["call"]]> {
  if (!settings.outputs) throw new Refusal(NO_OUTPUTS);
  const request = { FunctionName: settings.outputs.function, Payload: JSON.stringify(event) };
  const { FunctionError, Payload } = await lambda.invoke({ ...request, InvocationType: "RequestResponse" });
  const reply = JSON.parse(new TextDecoder().decode(Payload));
  if (FunctionError) throw new Error(`the output folders could not be reached: ${reply.errorMessage}`);
  if ("refusal" in reply) throw new Refusal(reply.refusal, reply.kind);
  return reply.answer;
}
