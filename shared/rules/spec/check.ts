import { posix } from "node:path";
import { bounds } from "../../contract/bounds.ts";
import { quote, Refusal } from "../../contract/errors.ts";
import type { GroupDefaults } from "../../contract/schema/group.ts";
import type { Spec } from "../../contract/schema/spec.ts";
import type { Settings } from "../../contract/settings.ts";
import { counted } from "../../contract/units.ts";
import { checkRemote } from "../peers/check.ts";
import { checkDevices } from "./devices.ts";
import { gpusNeeded, isHere, slotsNeeded, type Worker, workersOf } from "./effective.ts";
import { checkMounts, NO_OUTPUTS } from "./folders.ts";
import { type Inherited, type Launch, templateValues } from "./launch.ts";
import { checkMeeting, largestMeeting } from "./meeting.ts";
import { overridesOf } from "./overrides.ts";
import { place } from "./placement.ts";
import { secretObstacle } from "./secrets.ts";
import { isSeeded } from "./sweep.ts";
import { firstUnfilled, paramVariable } from "./templates.ts";

/** What a run's group and limits are like at the moment. */
export interface AdmissionContext {
  slots: number;
  defaults: GroupDefaults;
  inherited: Inherited;
  limits: Map<string, number>;
  /** The sizes of the GPU caps that cover the group. */
  caps: Map<string, number>;
  /** Those whom the group is restricted to, if it is. */
  users?: string[];
  /** The names of the peers, if the spec names any. */
  peers?: string[];
}

/** Refuses one run's spec if it could never start. */
export function checkRunSpec(settings: Settings, given: Spec, admission: AdmissionContext): void {
  checkRemote(given, admission.peers ?? []);
  checkParties(given);
  checkMeeting(settings, given);
  checkLimits(given, admission.limits);
  checkParams(given);
  // What a peer can run is for the peer to say.
  if (given.at !== undefined) return;
  checkStopping(settings, given);
  const workers = workersOf(given, admission.defaults).filter(isHere);
  const needed = slotsNeeded(workers);
  if (needed > admission.slots) {
    const parties = given.parties ? ` for the parties ${Object.keys(given.parties).join(", ")}` : "";
    const group = `group ${quote(workers[0]?.spec.group)} has ${admission.slots}`;
    throw new Refusal(`slots: the run needs ${counted(needed, "slot")}${parties}, but ${group}.`);
  }
  for (const worker of workers.filter(({ rank }) => rank === 0)) {
    within(worker.party && `parties.${worker.party}`, () => {
      checkJob(settings, worker);
      checkPlaceholders(settings, largestLaunch(worker, admission.inherited));
    });
  }
  checkDevices(settings.classes, workers);
  checkCaps(workers, admission.caps);
  checkSize(settings, workers, admission.inherited);
}

/** Refuses a command and environment that Batch could not take, in any slot. */
export function checkSize(settings: Settings, workers: Worker[], inherited: Inherited): void {
  for (const worker of workers.filter((each) => each.rank === 0 && isHere(each))) {
    const launch = largestLaunch(worker, inherited);
    for (const slot of new Set([launch.slots[0], ...Object.keys(inherited.slots).map(Number)])) {
      overridesOf(settings, { ...launch, slots: launch.slots.with(0, slot ?? 0) }, 1_000_000);
    }
  }
}

/** Runs a check, and says in its refusal which part of the spec it was about. */
export function within<T>(part: string | undefined, check: () => T): T {
  try {
    return check();
  } catch (error) {
    throw part && error instanceof Refusal ? new Refusal(`${part}: ${error.message}`, error.kind) : error;
  }
}

/** Stands in for what is only known at the start, with room to spare. */
function largestLaunch(worker: Worker, inherited: Inherited): Launch {
  return {
    runId: `999999.${"x".repeat(24)}`,
    attempt: 999,
    worker,
    slots: Array.from({ length: worker.spec.slots }, () => 999),
    inherited: { ...inherited, parties: largestMeeting(worker.spec) },
    taskId: "x".repeat(16),
    scheduledTime: "x".repeat(24),
    index: bounds.runsPerSubmission,
    seed: isSeeded(worker.spec) ? 2 ** 32 : undefined,
  };
}

function checkJob(settings: Settings, { spec }: Worker): void {
  if (spec.command && spec.shell !== undefined) throw new Refusal("give either `command` or `shell`, not both");
  if (!(spec.command?.[0] ?? spec.shell)?.trim()) throw new Refusal("there is nothing to run: give a command");
  if (spec.gpus === 0 && (spec.gpuMemory !== undefined || spec.gpuType !== undefined)) {
    throw new Refusal("gpus: 0 cannot go with `gpuMemory` or `gpuType`. Ask for a GPU, or leave those out.");
  }
  if (spec.nodes !== undefined) {
    if (spec.spot) throw new Refusal("nodes: Batch does not run multi-node jobs on Spot. Leave out `spot`.");
    if (settings.multiNodeObstacle) throw new Refusal(`nodes: ${settings.multiNodeObstacle}`);
  }
  if (spec.shm !== undefined && spec.memory !== undefined && spec.shm > spec.memory) {
    throw new Refusal("shm: it counts against the job's memory, so it cannot be larger than `memory`.");
  }
  if (spec.upload !== undefined && /^\.\.(\/|$)/.test(posix.normalize(spec.cwd ?? "."))) {
    throw new Refusal(`cwd: ${quote(spec.cwd)} leads out of the uploaded folder, where a relative \`cwd\` starts`);
  }
  place(settings.classes, spec, spec.spot ?? false);
  for (const memory of spec.retryMemory ?? []) {
    within("retryMemory", () => place(settings.classes, { ...spec, memory }, spec.spot ?? false));
  }
  checkReferences(settings, spec);
  checkMounts(settings, spec.mounts);
}

function checkReferences({ hostProcesses }: Settings, { secrets = {}, env = {}, logDir }: Spec): void {
  for (const [name, reference] of Object.entries(secrets)) {
    if (Object.hasOwn(env, name)) throw new Refusal(`secrets.${name}: this name is also in \`env\``);
    if (reference.startsWith("file:") !== hostProcesses) {
      const accepted = hostProcesses ? "file:/PATH" : "an ARN, secretsmanager:NAME or ssm:/PATH";
      throw new Refusal(`secrets.${name}: this scheduler takes ${accepted}, not ${quote(reference)}`);
    }
    const obstacle = secretObstacle(reference);
    if (obstacle) throw new Refusal(`secrets.${name}: ${obstacle}`);
  }
  if (logDir !== undefined && !(hostProcesses ? /^\// : /^s3:\/\/[a-z0-9]/).test(logDir)) {
    const accepted = hostProcesses ? "an absolute path" : "s3://BUCKET/PREFIX";
    throw new Refusal(`logDir: expected ${accepted}, not ${quote(logDir)}`);
  }
}

function checkPlaceholders(settings: Settings, launch: Launch): void {
  const { command = [], env = {}, params = {} } = launch.worker.spec;
  for (const text of [...command, ...Object.values(env)]) {
    const unfilled = firstUnfilled(text ?? "", templateValues(settings, launch));
    if (unfilled === "{{seed}}") throw new Refusal("{{seed}} has no value: set `seed` or `seedBase`");
    if (unfilled === "{{run.outputDir}}") throw new Refusal(`${unfilled} has no value: ${NO_OUTPUTS}`);
    if (unfilled) {
      throw new Refusal(
        `${unfilled}: unknown parameter. Known parameters: ${Object.keys(params).join(", ") || "none"}.`,
      );
    }
  }
}

function checkParties({ parties, nodes }: Spec): void {
  if (!parties) return;
  if (nodes !== undefined) throw new Refusal("give either `parties` or `nodes`, not both");
  const all = Object.values(parties);
  if (all.every((party) => party.optional)) throw new Refusal("parties: at least one must not be optional");
  const jobs = all.reduce((sum, party) => sum + (party.replicas ?? 1), 0);
  if (jobs > bounds.workers) throw new Refusal(`parties: a run has at most ${bounds.workers} jobs, not ${jobs}`);
}

function checkLimits({ limits = {} }: Spec, sizes: Map<string, number>): void {
  const wanted = Object.entries(limits);
  if (wanted.length > bounds.limitsPerRun) throw new Refusal(`limits: a run takes at most ${bounds.limitsPerRun}`);
  for (const [name, weight] of wanted) {
    const size = sizes.get(name) ?? 0;
    // A limit of 0 is closed for now, like a paused group.
    if (size > 0 && weight > size)
      throw new Refusal(`limits.${name}: weight ${weight} is over the limit's size, ${size}`);
  }
}

function checkCaps(workers: Worker[], caps: Map<string, number>): void {
  const gpus = gpusNeeded(workers);
  for (const [name, size] of caps) {
    if (size > 0 && gpus > size)
      throw new Refusal(
        `gpus: the run needs ${counted(gpus, "GPU")}, but the cap ${quote(name)} allows its group ${size}.`,
      );
  }
}

function checkStopping({ hostProcesses }: Settings, { grace = 0, stallTimeout = Infinity }: Spec): void {
  if (hostProcesses) return;
  if (grace > bounds.batchGraceSeconds) {
    throw new Refusal(
      `grace: Batch kills a job ${bounds.batchGraceSeconds} s after SIGTERM, so on AWS it cannot be longer. Save checkpoints as the job goes.`,
    );
  }
  if (stallTimeout < bounds.shortestStallSeconds) {
    throw new Refusal(
      `stallTimeout: on AWS it is at least ${bounds.shortestStallSeconds} s, because a job's output reaches CloudWatch late.`,
    );
  }
}

function checkParams({ params = {} }: Spec): void {
  const owners = new Map<string, string>();
  for (const param of Object.keys(params)) {
    const variable = paramVariable(param);
    const other = owners.get(variable);
    if (other) throw new Refusal(`params: ${quote(other)} and ${quote(param)} would both become ${variable}`);
    owners.set(variable, param);
  }
}
