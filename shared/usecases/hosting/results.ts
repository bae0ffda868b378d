import type { hostedRoutes } from "../../contract/api/hosted-routes.ts";
import type { OutputPage, OutputPiece } from "../../contract/api/output-routes.ts";
import type { RouteRequest, RouteResponse } from "../../contract/api/route.ts";
import { bounds } from "../../contract/bounds.ts";
import { Refusal } from "../../contract/errors.ts";
import type { Context } from "../../engine/context.ts";
import { findHosted } from "../../engine/hosting/record.ts";
import { readSeries } from "../../engine/results/series.ts";
import { askOutputs } from "../../ports/outputs.ts";
import type { Principal } from "../../rules/people/principal.ts";
import { goalOf } from "../../rules/results/goal.ts";
import { replayOf } from "../../rules/results/replay.ts";
import { seriesNamesOf } from "../../rules/results/reported.ts";
import { nextAttemptNumber } from "../../rules/runs/attempt.ts";
import { outputPath } from "../../rules/spec/folders.ts";
import { readLogs } from "../query/logs.ts";

type Routes = typeof hostedRoutes;
type Query<Name extends "readHostedLog" | "listHostedOutputs" | "readHostedOutput"> = RouteRequest<
  Routes[Name]
>["query"];

async function readable(context: Context, principal: Principal, key: string) {
  if (principal.role === "peer" && !principal.mayRead) {
    throw new Refusal(
      `the host keeps logs and outputs to itself. Its admin can allow them with \`slotwise user set ${principal.user} --may-read\`.`,
      "forbidden",
    );
  }
  const found = await findHosted(context, principal, key);
  if (!found) throw new Refusal("the host has no such job", "not-found");
  return found;
}

/** The logs of all attempts, as one. A hosted attempt has one job, so `ATTEMPT:0:` is where it starts or ends. */
export async function readHostedLog(
  context: Context,
  principal: Principal,
  key: string,
  { token, lines }: Query<"readHostedLog">,
): Promise<RouteResponse<Routes["readHostedLog"]>> {
  const { run } = await readable(context, principal, key);
  if (!run) throw new Refusal("the host has cleaned this job away, and its log with it", "not-found");
  if (token && !/^[1-9]\d*:0:/.test(token)) throw new Refusal("token: this is not a token of this log");
  const last = nextAttemptNumber(run) - 1;
  if (last === 0) return { text: "", times: [], more: false };
  const place = lines === undefined ? { cursor: token || "1:0:" } : { tail: lines, before: token };
  const page = await readLogs(context, run.id, { ...place, timestamps: true });
  const attempt = page.attempt ?? 1;
  const movesOn = lines === undefined && page.complete && attempt < last;
  return {
    text: page.text,
    times: (page.times ?? []).map((time) => (time === null ? null : Date.parse(time))),
    token: movesOn ? `${attempt + 1}:0:` : page.cursor || token,
    earlier: page.earlier ?? (attempt > 1 ? `${attempt - 1}:0:` : undefined),
    more: page.more || movesOn,
    complete: page.complete,
  };
}

/** What a party reports is its host's own affair. */
export async function readHostedReports(
  context: Context,
  principal: Principal,
  key: string,
): Promise<RouteResponse<Routes["readHostedReports"]>> {
  const { run } = await readable(context, principal, key);
  if (!run?.reported || run.hosted?.party) throw new Refusal("the host has no reports of this job", "not-found");
  const goalName = run.given.goal && goalOf(run.given.goal).name;
  const goalFirst = seriesNamesOf(run.reported).sort((a, b) => Number(b === goalName) - Number(a === goalName));
  const series = await readSeries(
    context,
    goalFirst.map((name) => ({ run, name })),
  );
  const isThinned = series.some((each) => each.series.stride !== undefined);
  return { version: run.version, lines: replayOf(run.reported, series), isThinned };
}

async function folderOf(context: Context, principal: Principal, key: string, beforeAttempt?: number): Promise<string> {
  const { record } = await readable(context, principal, key);
  if (beforeAttempt !== undefined) throw new Refusal("a host sets no output folder aside", "not-found");
  return outputPath(record.folder);
}

export async function listHostedOutputs(
  context: Context,
  principal: Principal,
  key: string,
  { cursor, limit = bounds.pageSize, beforeAttempt }: Query<"listHostedOutputs">,
): Promise<OutputPage> {
  const folder = await folderOf(context, principal, key, beforeAttempt);
  return (await askOutputs(context, { call: "list", folder, cursor, limit })) ?? { entries: [], cursor: null };
}

export async function readHostedOutput(
  context: Context,
  principal: Principal,
  key: string,
  { path, offset = 0, beforeAttempt }: Query<"readHostedOutput">,
): Promise<OutputPiece> {
  const folder = await folderOf(context, principal, key, beforeAttempt);
  return askOutputs(context, { call: "read", folder, path, offset });
}
