import { gzipSync } from "node:zlib";
import type * as Logs from "@aws-sdk/client-cloudwatch-logs";
import type { CloudWatchLogsDecodedData } from "aws-lambda";
import { MINUTE, SECOND } from "../../shared/contract/units.ts";
import { runOf, type SimulatedJob } from "./job.ts";
import type { Lambdas } from "./lambdas.ts";
import { type Printout, printoutsOf } from "./printing.ts";
import type { World } from "./world.ts";

/** A report, as it really went. */
export interface Line extends Printout {
  job: SimulatedJob;
  /** Its place among all lines of all jobs. */
  number: number;
  printedAt: number;
  /** When CloudWatch had it. */
  readableAt: number;
  /** No handler can have seen it before this. */
  offeredAt?: number;
  /** When a handler that could tell whose it is was done with its delivery. */
  heardAt?: number;
}

interface Stream {
  job: SimulatedJob;
  lines: Line[];
  undelivered: Line[];
  /** A search from its start is still scanning when Slotwise gives up. */
  isLong: boolean;
  hasFailedRead?: boolean;
}

const MOST_EMPTY_PAGES = 2;

/** CloudWatch Logs: the jobs' streams, searches of them, and the subscription that feeds the `reports` handler. */
export class SimulatedLogs {
  private readonly streams = new Map<string, Stream>();
  private readonly byRun = new Map<string, Line[]>();
  private printed = 0;

  constructor(
    private readonly world: World,
    private readonly lambdas: Lambdas,
    private readonly onHeard: (lines: Line[]) => void,
  ) {}

  /** What the run's ranks 0 have printed, in that order. */
  linesOf(run: string): Line[] {
    return this.byRun.get(run) ?? [];
  }

  /** Whether a search at its job's end was bound to find it. */
  wasFindable({ job, readableAt, printedAt }: Line): boolean {
    const { isLong, hasFailedRead } = this.streams.get(job.id) ?? {};
    const { endedAt = Number.NEGATIVE_INFINITY } = job;
    return !hasFailedRead && readableAt <= endedAt && (!isLong || printedAt > endedAt - MINUTE);
  }

  searchFailed({ logStreamNames: [name = ""] = [] }: Logs.FilterLogEventsRequest): void {
    const stream = this.streams.get(name);
    if (stream) stream.hasFailedRead = true;
  }

  /** A job or one of its nodes has started, and would run for this long. */
  open(job: SimulatedJob, name: string, duration: number): void {
    const printouts = printoutsOf(this.world, job, name, duration);
    const isLong = printouts.length > 0 && this.world.noise.happens(0.05);
    const stream: Stream = { job, lines: [], undelivered: [], isLong };
    this.streams.set(name, stream);
    for (const printout of printouts)
      this.world.clock.after(printout.after, () => job.endedAt === undefined && this.print(name, stream, printout));
  }

  /** A job either never writes, or is always just writing. */
  getLogEvents = ({ logStreamName = "" }: Logs.GetLogEventsRequest): object => {
    const isWriting = this.streams.get(logStreamName)?.job.env.OUTPUT === "steady";
    return { events: isWriting ? [{ timestamp: this.world.clock.now(), message: "." }] : [] };
  };

  /** A token is the number of the last line given, and how many pages there have been. */
  filterLogEvents = (request: Logs.FilterLogEventsRequest): Logs.FilterLogEventsResponse => {
    const { world } = this;
    const { logStreamNames: [name = ""] = [], startTime, nextToken = "0/0" } = request;
    const stream = this.streams.get(name);
    if (!stream?.lines.length) return { events: [] };
    const [given = 0, pages = 0] = nextToken.split("/").map(Number);
    if ((stream.isLong && startTime === undefined) || (pages < MOST_EMPTY_PAGES && world.strikes("empty page")))
      return { events: [], nextToken: `${given}/${pages + 1}` };
    const now = world.clock.now();
    const found = stream.lines.filter(
      ({ number, readableAt, printedAt }) => number > given && readableAt <= now && printedAt >= (startTime ?? 0),
    );
    const page = given === 0 && found.length > 4 ? found.slice(0, 4) : found;
    for (const line of page) line.offeredAt ??= now;
    return {
      events: page.map((line) => ({ eventId: eventIdOf(line), message: line.text, timestamp: line.printedAt })),
      nextToken: page === found ? undefined : `${page.at(-1)?.number}/${pages + 1}`,
    };
  };

  private print(name: string, stream: Stream, printout: Printout): void {
    const { world } = this;
    const { job, lines, undelivered } = stream;
    const now = world.clock.now();
    const lag = world.strikes("lagging log") ? world.noise.spread(10, 40 * SECOND) : 0;
    const readableAt = Math.max(now + lag, lines.at(-1)?.readableAt ?? 0);
    const line: Line = { ...printout, job, number: ++this.printed, printedAt: now, readableAt };
    world.count("reports");
    world.trace(() => `${name} of run ${runOf(job)} prints ${JSON.stringify(line.text)}`);
    lines.push(line);
    if (name === job.id && (job.env.RANK ?? "0") === "0")
      this.byRun.set(runOf(job), [...this.linesOf(runOf(job)), line]);
    this.lambdas.later(readableAt - now, () => {
      if (undelivered.push(line) > 1) return;
      this.lambdas.later(world.noise.spread(1, 2 * SECOND), () => this.deliver(name, job, undelivered.splice(0)));
    });
  }

  private deliver(logStream: string, job: SimulatedJob, lines: Line[]): void {
    const { clock, isFaultFree } = this.world;
    const data: CloudWatchLogsDecodedData = {
      messageType: "DATA_MESSAGE",
      owner: "123456789012",
      logGroup: "jobs",
      logStream,
      subscriptionFilters: ["reports"],
      logEvents: lines.map((line) => ({ id: eventIdOf(line), timestamp: line.printedAt, message: line.text })),
    };
    for (const line of lines) line.offeredAt ??= clock.now();
    const awslogs = { data: gzipSync(JSON.stringify(data)).toString("base64") };
    this.lambdas.deliver("reports", { awslogs }, (beganAt) => {
      // Without faults the news of a start is never later than the handler waits for it.
      if (logStream !== job.id || !(isFaultFree || (job.streamKnownAt ?? Number.POSITIVE_INFINITY) < beganAt)) return;
      const news = lines.filter(({ heardAt }) => heardAt === undefined);
      for (const line of news) line.heardAt = clock.now();
      if (news.length > 0) this.onHeard(news);
    });
  }
}

/** 56 digits, which grow with the time. */
function eventIdOf({ printedAt, number }: Line): string {
  return `${printedAt * 2}${String(number).padStart(43, "0")}`;
}
