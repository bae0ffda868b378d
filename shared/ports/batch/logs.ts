import type { GetLogEventsRequest } from "@aws-sdk/client-cloudwatch-logs";
import { isNamed, Refusal } from "../../contract/errors.ts";
import { REPORT_FILTER } from "../../contract/protocol.ts";
import { MINUTE } from "../../contract/units.ts";
import type { JobTimes, LogText, MarkedLines, TailRequest } from "../executor.ts";
import type { LogEvent, LogEvents, Services } from "../services.ts";

/** A container prints a little before and after the times that Batch records, and by its host's clock. */
const TIME_MARGIN = 10 * MINUTE;
const MOST_EVENTS_A_CALL = 10_000;
/** What one read from the end may take before it answers with what it has, and a token for the rest. */
const MOST_CALLS = 25;
const ENOUGH_CHARACTERS = 64 * 1024;

export async function readForward(services: Services, stream: string, token: string | undefined): Promise<LogText> {
  const page = await getPage(services, { logStreamName: stream, startFromHead: true, nextToken: token });
  const { events = [], nextForwardToken = token, nextBackwardToken, isLast } = page;
  return {
    ...textOf(events),
    token: nextForwardToken,
    more: !isLast && nextForwardToken !== token,
    earlier: token && nextBackwardToken,
  };
}

export async function readBackward(services: Services, stream: string, request: TailRequest): Promise<LogText> {
  const { startedAt, endedAt }: JobTimes = request.job ?? {};
  // Without these, CloudWatch would page through all the time since the job ended.
  const span = { startTime: startedAt && startedAt - TIME_MARGIN, endTime: endedAt && endedAt + TIME_MARGIN };
  const log: LogText = { text: "", times: [], token: undefined, more: false, earlier: request.before };
  for (let calls = 0; calls < MOST_CALLS; calls++) {
    const limit = Math.min(request.lines - log.times.length, MOST_EVENTS_A_CALL);
    const nextToken = log.earlier;
    const page = await getPage(services, { logStreamName: stream, startFromHead: false, nextToken, limit, ...span });
    const { text, times } = textOf(page.events ?? []);
    // Reading on from the newest event, and not from an empty page after it, also finds events that came late.
    if (calls === 0 || (log.text === "" && text !== "")) log.token = page.nextForwardToken;
    log.text = text + log.text;
    log.times = times.concat(log.times);
    log.earlier = page.isLast || page.nextBackwardToken === nextToken ? undefined : page.nextBackwardToken;
    if (!log.earlier || log.times.length >= request.lines || log.text.length >= ENOUGH_CHARACTERS) break;
  }
  const isEmpty = log.text === "" && !log.earlier && !request.before;
  return isEmpty ? { ...log, token: undefined } : log;
}

export async function readMarked(
  { logs, settings }: Services,
  stream: string,
  startTime: number | undefined,
  nextToken: string | undefined,
): Promise<MarkedLines> {
  const request = { logGroupName: settings.jobLogGroup, logStreamNames: [stream], filterPattern: REPORT_FILTER };
  try {
    const { events = [], nextToken: token } = await logs.filterLogEvents({ ...request, startTime, nextToken });
    return { lines: events.map(({ eventId = "", message = "" }) => ({ id: eventId, text: message })), token };
  } catch (error) {
    if (isNamed(error, "ResourceNotFoundException")) return { lines: [] };
    throw error;
  }
}

/** CloudWatch splits pages by time, so one in mid-stream may be empty. Only a repeated token means the end. */
export async function getPage({ logs, settings }: Services, request: GetLogEventsRequest): Promise<LogEvents> {
  try {
    return await logs.getLogEvents({ logGroupName: settings.jobLogGroup, ...request });
  } catch (error) {
    if (isNamed(error, "InvalidParameterException")) {
      throw new Refusal("cursor: this is not a cursor of that log, or it has expired");
    }
    // The stream is made with the job's first line, and goes when the log expires.
    if (isNamed(error, "ResourceNotFoundException")) return {};
    throw error;
  }
}

function textOf(events: LogEvent[]): Pick<LogText, "text" | "times"> {
  let text = "";
  const times: LogText["times"] = [];
  for (const { message = "", continued, unfinished, timestamp } of events) {
    text += unfinished ? message : `${message}\n`;
    if (!continued) times.push(timestamp);
    // CloudWatch lets an event have many lines.
    for (let at = message.indexOf("\n"); at >= 0; at = message.indexOf("\n", at + 1)) times.push(timestamp);
  }
  return { text, times };
}
