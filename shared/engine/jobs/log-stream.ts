import { stripVTControlCharacters } from "node:util";
import { isNamed, Refusal } from "../../contract/errors.ts";
import type { Job } from "../../rules/jobs/job.ts";
import type { Context } from "../context.ts";

export function streamOf(job: Job, node: number): string | undefined {
  const [copy] = job.copies;
  return copy?.nodes ? copy.nodes[node]?.logStream : copy?.logStream;
}

/** One page. CloudWatch may give an empty page in mid-stream, so only a repeated token means the end. */
export async function readStream(
  context: Context,
  stream: string,
  token: string | undefined,
): Promise<{ text: string; token: string | undefined; more: boolean }> {
  try {
    const { events = [], nextForwardToken = token } = await context.logs.getLogEvents({
      logGroupName: context.settings.jobLogGroup,
      logStreamName: stream,
      startFromHead: true,
      nextToken: token,
    });
    const text = events.map((event) => `${event.message}\n`).join("");
    return { text, token: nextForwardToken, more: nextForwardToken !== token };
  } catch (error) {
    if (isNamed(error, "InvalidParameterException")) throw new Refusal("cursor: this is not a cursor of that log");
    // The stream is made with the job's first line, and goes when the log expires.
    if (isNamed(error, "ResourceNotFoundException")) return { text: "", token, more: false };
    throw error;
  }
}

/** The last line that a job wrote, for a one-sentence explanation. It is optional, so a failure gives nothing. */
export async function lastLine(context: Context, job: Job): Promise<string | undefined> {
  const logStreamName = streamOf(job, 0);
  if (!logStreamName) return undefined;
  const request = { logGroupName: context.settings.jobLogGroup, logStreamName, startFromHead: false, limit: 5 };
  const reply = await context.logs.getLogEvents(request).catch(() => undefined);
  const lines = reply?.events?.map(({ message = "" }) => stripVTControlCharacters(message).trim());
  return lines?.findLast((line) => line !== "")?.slice(-200);
}
