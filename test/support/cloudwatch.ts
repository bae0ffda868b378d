import type { LogsService } from "../../shared/ports/services.ts";

const UNTIMED = Date.parse("2020-01-01");

/**
 * Makes local logs answer as awkwardly as CloudWatch may: short pages, `empties` empty ones before each that has
 * events, opaque tokens, a time on every event, and no sign of the end but a repeated token. Only whole lines are
 * given, as the awslogs driver ships no others.
 */
export function likeCloudWatch(logs: LogsService, { empties = 1, pageEvents = 700 } = {}): LogsService {
  const wrap = (token?: string, left = empties) => Buffer.from(JSON.stringify({ token, left })).toString("base64url");
  return {
    ...logs,
    async getLogEvents(request) {
      const { nextToken, startFromHead = false, limit = pageEvents } = request;
      const { token, left } = nextToken ? unwrap(nextToken) : { token: undefined, left: empties };
      if (token?.startsWith("f/") && !startFromHead) throw new Error("A forward token needs startFromHead.");
      const read = (nextToken?: string, most = Math.min(limit, pageEvents)) =>
        logs.getLogEvents({ ...request, nextToken, limit: most });
      let page = await read(token);
      const isCut = page.events?.at(-1)?.unfinished;
      if (isCut && startFromHead) {
        const whole = (page.events?.length ?? 0) - 1;
        page = whole > 0 ? await read(token, whole) : { nextForwardToken: token ?? "f/0", nextBackwardToken: "b/0" };
      } else if (isCut) page = await read((await read(token, 1)).nextBackwardToken);

      const { events = [], nextForwardToken, nextBackwardToken } = page;
      const onward = startFromHead ? "nextForwardToken" : "nextBackwardToken";
      const tokens = { nextForwardToken: wrap(nextForwardToken), nextBackwardToken: wrap(nextBackwardToken) };
      if (events.length === 0) return { events, ...tokens, ...(nextToken && { [onward]: nextToken }) };
      if (left > 0) return { events: [], ...tokens, [onward]: wrap(token, left - 1) };
      return { events: events.map(({ message, timestamp = UNTIMED }) => ({ message, timestamp })), ...tokens };
    },
  };
}

function unwrap(token: string): { token?: string; left: number } {
  try {
    return JSON.parse(Buffer.from(token, "base64url").toString());
  } catch {
    throw Object.assign(new Error("The specified nextToken is invalid."), { name: "InvalidParameterException" });
  }
}
