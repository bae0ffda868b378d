import { statfsSync } from "node:fs";
import { availableParallelism, totalmem } from "node:os";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import definition from "#state-machine" with { type: "json" };
import { messageOf } from "../shared/contract/errors.ts";
import { CARDS, type ReconcilerEvent } from "../shared/contract/protocol.ts";
import type { Log } from "../shared/contract/telemetry.ts";
import { HOUR, MINUTE, SECOND } from "../shared/contract/units.ts";
import { wasRevoked } from "../shared/engine/hosting/revoke.ts";
import { readUsers } from "../shared/engine/people/users.ts";
import type { Clock, DynamoService, Services } from "../shared/ports/services.ts";
import { newToken } from "../shared/ports/tokens.ts";
import { foreground } from "../shared/usecases/wiring.ts";
import { afterSync } from "./after-sync.ts";
import { authorizeStop } from "./authorize-stop.ts";
import { LogSubscription } from "./batch/log-subscription.ts";
import { canListen } from "./batch/ports.ts";
import { Runner } from "./batch/runner.ts";
import type { Machine } from "./capacity.ts";
import { CardWatcher } from "./cards/watcher.ts";
import { systemClock } from "./clock.ts";
import type { Definition } from "./executions/definition.ts";
import { createStepFunctions, type StepFunctions } from "./executions/step-functions.ts";
import { createFunctions, type FunctionsOptions, type Handlers } from "./functions.ts";
import { problem, startGateway } from "./gateway.ts";
import { detectGpus, parseGpus } from "./gpus.ts";
import { openHome, removeServerFile, writeServerFile } from "./home.ts";
import { checkListen, hostOf, type Listen } from "./listener.ts";
import { createLogs } from "./log-events.ts";
import { createNotifications } from "./notifications.ts";
import { createObjects } from "./objects.ts";
import { createPeers } from "./peers.ts";
import { rearm } from "./schedules/rearm.ts";
import { loadResolvers } from "./schedules/resolvers.ts";
import { createTimers } from "./schedules/timers.ts";
import { DEFAULT_RESOLVER_TIMEOUT_SECONDS, localSettings } from "./settings.ts";
import { STOP_PATH } from "./stop-path.ts";
import { sparesIn } from "./tables/spares.ts";
import { SqliteStore } from "./tables/sqlite-store.ts";
import { copySweeper } from "./upload-copies.ts";

export interface LocalOptions {
  home: string;
  log: Log;
  /** 0, the default, picks a free one. */
  port?: number;
  listen?: Listen;
  /** The address that parties elsewhere are given for this machine's jobs. By default the host of `listen`. */
  advertise?: string;
  /** As `--gpus` takes them. By default `nvidia-smi` is asked. */
  gpus?: string;
  /** Leave alone a card on which other programs use at least this many MiB. */
  foreignUse?: number;
  /** The path of a module of resolvers. */
  resolvers?: string;
  /** Resolvers that are shell commands, by name. */
  resolverCommands?: Record<string, string>;
  /** The folders that runs may ask for: absolute paths, by name. */
  mounts?: Record<string, string>;
  notifyCommand?: string;
  retentionSeconds?: number;
  resolverTimeoutSeconds?: number;
  /** Between SIGTERM and SIGKILL, for a run that names no grace. */
  graceSeconds?: number;
  /** For the handlers and timers. Jobs and waits keep real time. */
  clock?: Clock;
  /** False lets steps and job events overlap as they do on AWS, which is slower. */
  takeTurns?: boolean;
  onInvoke?: FunctionsOptions["onInvoke"];
  /** Keeps the tables here, through the DynamoDB adapter, for tests and for counting what AWS would bill. */
  dynamo?: DynamoService;
  /** Changes the services that the handlers get. */
  wrap?(services: Services): Services;
  /** Decides whether a Batch or Step Functions event reaches its handler. */
  passEvent?(event: { source: string; detail: unknown }): boolean;
}

export interface Local {
  url: string;
  /** Where `listen` is reached. */
  listenUrl?: string;
  token: string;
  machine: Machine;
  services: Services;
  handlers: Handlers;
  runner: Runner;
  executions: StepFunctions;
  /** Settles when the pass at start-up is over. */
  recovered: Promise<void>;
  /** Runs the reconciler until it has seen everything. */
  reconcile(): Promise<void>;
  /** Resolves once no handler or notify command is running. */
  idle(): Promise<void>;
  /** Stops the scheduler. Jobs keep running. */
  close(): Promise<void>;
  /** Settles when the scheduler has stopped, by `close` or by `slotwise stop`. */
  closed: Promise<void>;
}

/** Whatever is cut short after this is carried on at the next start, as after a crash. */
const DRAIN_MILLISECONDS = 3 * SECOND;
const MEBIBYTE = 1024 ** 2;

/** The whole scheduler in this process: the deployed handlers and state machine, on stand-ins for AWS. */
export async function startLocal(options: LocalOptions): Promise<Local> {
  const { log, clock = systemClock, passEvent = () => true } = options;
  const home = resolve(options.home);
  if (options.listen) checkListen(options.listen, options.advertise);
  const gpus = options.gpus === undefined ? await detectGpus(log) : parseGpus(options.gpus);
  const token = newToken("server");

  /** Run last to first. */
  const cleanups: (() => unknown)[] = [() => removeServerFile(home, token)];
  let closing: Promise<void> | undefined;
  let announceClosed: (closing: Promise<void>) => void;
  const closed = new Promise<void>((resolve) => {
    announceClosed = resolve;
  });
  const close = (): Promise<void> => {
    closing ??= cleanUp(cleanups, log);
    announceClosed(closing);
    return closing;
  };

  try {
    const { commits, close: closeHome } = await openHome(home, (failure) => log.error(failure));
    cleanups.push(closeHome);
    const timeoutSeconds = options.resolverTimeoutSeconds ?? DEFAULT_RESOLVER_TIMEOUT_SECONDS;
    const commands = options.resolverCommands;
    const resolvers = await loadResolvers(options.resolvers, { commands, timeoutSeconds, log, home });
    cleanups.push(resolvers.close);

    const { blocks, bsize } = statfsSync(home);
    const [memory, disk] = [Math.floor(totalmem() / MEBIBYTE), Math.floor((blocks * bsize) / MEBIBYTE)];
    const machine: Machine = { cpus: availableParallelism(), memory, disk, gpus };
    const advertise = options.advertise ?? hostOf(options.listen);
    const settings = localSettings({ ...options, home, machine, advertise, resolverNames: resolvers.names });
    const functions = createFunctions({
      settings,
      clock,
      log,
      services: () => services,
      onInvoke: options.onInvoke,
      takeTurns: options.takeTurns ?? true,
      invokeResolver: afterSync(commits, resolvers.invoke),
    });
    const { handlers, deliver } = functions;
    const sweepCopies = copySweeper(settings.uploadFolders.copies, () => runner.liveJobs(), log);
    const emit = async (event: { source: string; detail: unknown }): Promise<void> => {
      if (event.source === "aws.batch" && (event.detail as { stoppedAt?: number }).stoppedAt) void sweepCopies();
      if (passEvent(event)) await deliver("jobEvents", event);
    };
    const subscription = new LogSubscription({
      locate: (stream) => runner.logStream(stream),
      deliver: handlers.reports,
      log,
    });
    const cardFreed = (): void =>
      void deliver("reconciler", { work: { kind: "pool", id: CARDS } } satisfies ReconcilerEvent);
    const watcher = new CardWatcher({
      cards: gpus,
      log,
      foreignUse: options.foreignUse,
      tenantsSince: (time) => runner.tenants.since(time),
      cardIsBack() {
        runner.placeWaiting();
        cardFreed();
      },
    });
    const { avoided } = watcher;
    const runner: Runner = new Runner({
      home,
      machine,
      log,
      emit: (event) => subscription.pass(event.detail, () => emit(event)),
      graceSeconds: settings.graceSeconds,
      avoided,
      cardFreed,
      spares: (kind) => sparesIn(commits, kind),
    });
    cleanups.push(() => watcher.close());
    await watcher.start();
    const executions = createStepFunctions({
      definition: definition as Definition,
      stateMachineArn: settings.stateMachineArn,
      clock,
      invoke: handlers.runStep,
      emit,
    });
    const timers = createTimers({ home, clock, log, deliver: handlers.resolver, spares: sparesIn(commits, "timers") });
    const notifications = createNotifications(options.notifyCommand, log);
    const objects = createObjects(home);
    const plain: Services = {
      settings,
      ...(options.dynamo ? { dynamo: options.dynamo } : { store: new SqliteStore(commits) }),
      storage: { failure: () => commits.failure, hasTimer: timers.has },
      batch: {
        submitJob: afterSync(commits, runner.submitJob),
        terminateJob: afterSync(commits, runner.terminateJob),
        describeJobs: runner.describeJobs,
        listJobs: runner.listJobs,
        registerJobDefinition: runner.registerJobDefinition,
        describeJobDefinitions: runner.describeJobDefinitions,
      },
      sfn: executions,
      scheduler: {
        createSchedule: afterSync(commits, timers.createSchedule),
        updateSchedule: afterSync(commits, timers.updateSchedule),
        deleteSchedule: afterSync(commits, timers.deleteSchedule),
      },
      lambda: functions.lambda,
      logs: { ...createLogs((stream) => runner.logStream(stream)), filterLogEvents: subscription.filterLogEvents },
      sns: { publish: afterSync(commits, notifications.publish) },
      s3: objects,
      peers: createPeers(settings.uploadFolders.bucket, commits, functions.passTurn),
      machine: {
        cards() {
          const taken = runner.takenCards();
          return gpus.map((card) => ({ ...card, isAvoided: avoided.has(card.index), takenBy: taken.get(card.index) }));
        },
        inspect: () => watcher.inspect(),
        canListen,
      },
      clock,
      random: Math.random,
      log,
      // Metrics feed CloudWatch's alarms, which have no counterpart here.
      count: () => undefined,
    };
    const services: Services = options.wrap?.(plain) ?? plain;
    const idle = async (): Promise<void> => void (await functions.idle().then(notifications.idle));

    const gateway = await startGateway({
      port: options.port ?? 0,
      listen: options.listen,
      token,
      log,
      isUsers: async (hash) =>
        (await readUsers(foreground(services))).some(({ tokenHash }) => tokenHash === hash) ||
        wasRevoked(foreground(services), hash),
      presigned: objects.receive,
      async handle(event) {
        if (closing) return problem(503, "The scheduler is stopping.");
        if (event.rawPath === STOP_PATH && event.requestContext.http.method === "POST") {
          const refused = await authorizeStop(foreground(services), event.requestContext.authorizer.local);
          if (refused) return refused;
          setImmediate(close);
          return { statusCode: 202, body: JSON.stringify({ pid: process.pid, jobs: runner.liveJobs().length }) };
        }
        const reply = await handlers.api(event);
        // A read waits too, or it could show what a power cut then takes back.
        await commits.synced().catch(() => undefined);
        const isRead = event.requestContext.http.method === "GET" && (reply.statusCode ?? 200) < 500;
        return commits.failure && !isRead ? problem(507, commits.failure) : reply;
      },
    });
    cleanups.push(
      () => executions.close(),
      () => runner.close(),
      () => gateway.close(Promise.race([idle(), sleep(DRAIN_MILLISECONDS, undefined, { ref: false })])),
      () => functions.close(),
      () => subscription.close(),
      () => timers.close(),
    );

    const reconcile = async (): Promise<void> => void (await handlers.reconciler({ everything: true }));
    const repeat = (what: string, every: number, first: () => Promise<unknown>, later = first): Promise<void> => {
      let timer: NodeJS.Timeout | undefined;
      cleanups.push(() => clearTimeout(timer));
      const run = async (work: () => Promise<unknown>): Promise<void> => {
        await work().catch((error) => closing || log.error(`${what} failed: ${messageOf(error)}`));
        if (!closing) timer = setTimeout(run, every, later);
      };
      return run(first);
    };

    const { url, listenUrl } = gateway;
    writeServerFile(home, { url, token, pid: process.pid });
    for (const job of runner.liveJobs()) subscription.follow(job);
    runner.adopt();
    void sweepCopies();
    timers.start();
    const recover = (): Promise<void> => rearm(foreground(services)).finally(reconcile);
    const recovered = repeat("the reconciler", MINUTE, recover, () => handlers.reconciler({}));
    const { retentionSeconds } = settings;
    if (retentionSeconds > 0)
      void repeat("expiring logs", HOUR, () => runner.expire(Date.now() - retentionSeconds * SECOND));
    return {
      url,
      listenUrl,
      token,
      machine,
      services,
      handlers,
      runner,
      executions,
      recovered,
      reconcile,
      idle,
      close,
      closed,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

async function cleanUp(cleanups: (() => unknown)[], log: Log): Promise<void> {
  for (const cleanup of cleanups.toReversed()) {
    try {
      await cleanup();
    } catch (error) {
      log.warn(`while stopping: ${messageOf(error)}`);
    }
  }
}
