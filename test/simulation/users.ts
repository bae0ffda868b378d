import type { ChangeRequest, Selection } from "../../shared/contract/schema/change.ts";
import type { LimitEdit } from "../../shared/contract/schema/group.ts";
import type { Spec } from "../../shared/contract/schema/spec.ts";
import { isEnded } from "../../shared/contract/schema/status.ts";
import { DAY } from "../../shared/contract/units.ts";
import { rootOf } from "../../shared/rules/runs/id.ts";
import { Administrator } from "./administrator.ts";
import type { Api } from "./api.ts";
import type { Asked } from "./asked.ts";
import type { SimulatedExecutions } from "./executions.ts";
import type { Lambdas } from "./lambdas.ts";
import type { Records } from "./records.ts";
import { ScheduleUsers } from "./schedule-users.ts";
import { CAP, GROUPS, LIMITS, Specs } from "./specs.ts";
import { sourcesOf } from "./step-names.ts";
import { ADMIN, isAdmin, MEMBERS, OPERATOR, PROJECTS, STRANGER, VIEWER } from "./team.ts";
import { isResultsSeed, type World } from "./world.ts";

const SUBMITTERS = [OPERATOR, ADMIN, ...MEMBERS];

/** People: everybody who asks something of the scheduler, through its API or the console. */
export class Users {
  private readonly administrator?: Administrator;
  private readonly specs: Specs;
  private readonly schedules: ScheduleUsers;
  private readonly habits: (() => unknown)[];
  private submissions = 0;
  private resizes = 0;

  constructor(
    private readonly world: World,
    /** As an admin. */
    private readonly api: Api,
    lambdas: Lambdas,
    private readonly executions: SimulatedExecutions,
    private readonly records: Records,
    private readonly asked: Asked,
  ) {
    const { chance, team } = world;
    this.administrator = team && new Administrator(world, team, api);
    this.specs = new Specs(world);
    this.schedules = new ScheduleUsers(
      world,
      api.as(team && chance.pick([OPERATOR, ADMIN])),
      lambdas,
      asked,
      this.specs,
    );
    const habits = [
      () => this.change("cancel"),
      () => this.change(chance.pick(["hold", "hold", "release"])),
      () => this.change("rerun"),
      () => this.change("rerun", true),
      () => this.change("clean"),
      () => this.change("requeue"),
      () => world.hasGpus && this.api.request("PUT", `/limits/${CAP}`, this.cap()),
      () => this.edit(),
      () => this.resize(),
      () =>
        this.mostly(api.caller).request(
          "POST",
          `/groups/${chance.pick(GROUPS)}/${chance.pick(["pause", "resume", "resume"])}`,
        ),
      () => this.startFromConsole(),
      () => this.mostly(api.caller).request("GET", this.report()),
    ];
    // Gaps and preemption come of runs that arrive while others are running.
    const submits = Array<() => unknown>(world.hasGpus ? 5 : 1).fill(() => this.submit());
    const reruns = Array<() => unknown>(isResultsSeed(world.seed) ? chance.between(0, 3) : 0).fill(() => this.redo());
    this.habits = [...submits, ...reruns, ...habits.filter(() => chance.happens(0.5))];
  }

  async setUp(): Promise<void> {
    const { api } = this;
    const { chance, size } = this.world;
    await api.insist("PUT", "/groups/default", { parallel: chance.between(1, size.slots / 2) });
    await api.insist("PUT", "/groups/big", { parallel: chance.between(size.slots * 0.75, size.slots) });
    for (const name of LIMITS) await api.insist("PUT", `/limits/${name}`, { size: chance.between(2, size.slots - 1) });
    if (this.world.hasGpus && (this.world.cards.length === 0 || chance.happens(0.3)))
      await api.insist("PUT", `/limits/${CAP}`, this.cap());
    await this.administrator?.setUp();
    await this.schedules.setUp();
    this.habits.push(...this.schedules.habits, ...(this.administrator?.habits ?? []));
    if (size.crowd) this.queueCrowd(size.crowd);
    if (size.longSweep) void this.submit({ ...this.specs.sweep(chance.between(...size.longSweep)), group: "big" });
    for (let first = chance.between(1, this.world.hasGpus ? 2 : size.submissions - 2); first > 0; first--)
      void this.submit();
  }

  act(): void {
    this.world.chance.pick(this.habits)();
  }

  /** Undoes whatever keeps runs from starting for good. */
  async openUp(): Promise<void> {
    const { slots } = this.world.size;
    for (const group of GROUPS) await this.api.insist("PUT", `/groups/${group}`, { parallel: slots, paused: false });
    for (const limit of LIMITS) await this.api.insist("PUT", `/limits/${limit}`, { size: slots });
    if (this.records.ledgers.has(`limit#${CAP}`)) await this.api.insist("PUT", `/limits/${CAP}`, { size: 4 });
  }

  /** Removes budgets and users' caps. */
  async lift(): Promise<void> {
    await this.administrator?.openUp();
  }

  async readUsage(): Promise<void> {
    const { rows } = await this.api.insist("GET", this.report(), {});
    if (!rows) this.world.fail("the usage report was refused");
  }

  async readResults(): Promise<void> {
    for (const entry of isResultsSeed(this.world.seed) ? [...this.records.entries.values()] : []) {
      const paths = [
        ...(entry.path.length === 0 ? ["/series"] : []),
        ...(entry.path.length === 0 || entry.kind === "sweep" ? ["/results"] : []),
        ...(entry.kind === "sweep" ? [""] : []),
      ];
      for (const path of paths) await this.api.insist("GET", `/runs/${entry.id}${path}`, {});
    }
  }

  releaseHeld(): void {
    const ids = this.records.runs().flatMap((run) => (run.held ? [run.id] : []));
    if (ids.length > 0) void this.send(this.api, { action: "release", ids });
  }

  private async submit(spec?: Spec): Promise<void> {
    const { chance, size } = this.world;
    if (this.submissions >= size.submissions) return;
    const api = this.mostly(chance.pick(SUBMITTERS));
    const key = `submission-${++this.submissions}`;
    await this.submitAs(api, key, spec ?? this.specs.submission([...this.records.entries.keys()]));
  }

  private async submitAs(api: Api, key: string, spec: Spec): Promise<void> {
    const send = async () => {
      const { id } = await api.insist("POST", "/runs", { ...ownedBy(api.caller, spec), name: key }, key);
      if (id) this.asked.accepted.add(id);
    };
    await Promise.all([send(), this.world.chance.happens(0.1) && send()]);
  }

  /** Most people queue a sweep, and some their runs one by one. */
  private queueCrowd(runs: [number, number]): void {
    const { chance, clock } = this.world;
    const shared = this.specs.ofCrowd();
    const absent = chance.pick(SUBMITTERS);
    const long = { ...shared, timeout: 300, env: { SECONDS: "200" } };
    if (chance.happens(0.6)) void this.submitAs(this.api.as(chance.pick(SUBMITTERS)), "crowd-long", long);
    for (const person of SUBMITTERS.filter((each) => each !== absent)) {
      const api = this.api.as(person);
      const count = chance.between(...runs);
      const spec = () => ({ ...shared, ...this.specs.project(), priority: chance.happens(0.1) ? 1 : 0 });
      const specs = chance.happens(0.3) ? Array.from({ length: count }, spec) : [{ ...spec(), count }];
      clock.after(chance.spread(1, 10_000), async () => {
        for (const [index, each] of specs.entries()) await this.submitAs(api, `crowd-${person}-${index}`, each);
      });
    }
  }

  private startFromConsole(): void {
    if (this.submissions >= this.world.size.submissions) return;
    const name = `console-${++this.submissions}`;
    const [schedule] = this.world.chance.happens(0.4) ? this.schedules.names : [];
    const spec = () => ownedBy("console", this.specs.submission([...this.records.entries.keys()]));
    const input = schedule ? { schedule } : { ...spec(), name };
    this.executions.startExecution({ name, input: JSON.stringify(input) });
  }

  private target(): string | undefined {
    const { chance } = this.world;
    const ids = [...this.records.entries.keys()];
    return chance.pick(chance.happens(0.5) ? ids : ids.filter((id) => !id.includes(".")));
  }

  /** Holds and edits do little to other runs. */
  private waitingTarget(): string | undefined {
    const { chance } = this.world;
    const waiting = this.records.runs().filter(({ status }) => status === "queued" || status === "waiting");
    return (chance.happens(0.5) && chance.pick(waiting)?.id) || this.target();
  }

  private change(action: ChangeRequest["action"], force?: boolean): void {
    const { chance } = this.world;
    const id = action === "hold" ? this.waitingTarget() : this.target();
    if (id === undefined) return;
    const status = chance.pick(["queued", "failed", "ended"] as const);
    const byOwner = this.world.team ? [{ user: chance.pick(SUBMITTERS) }, { project: chance.pick(PROJECTS) }] : [];
    const broad = chance.pick<Selection>([{ group: chance.pick(GROUPS) }, { status: [status] }, ...byOwner]);
    void this.send(this.mostly(this.records.entries.get(id)?.user), {
      action,
      force,
      ...(action === "rerun" && this.world.hasOutputFolders && { fresh: chance.happens(0.7) }),
      ...(chance.happens(this.world.team ? 0.3 : 0.15) ? broad : { ids: [action === "clean" ? rootOf(id) : id] }),
    });
  }

  /** Reruns an ended step or two, or a trial: mostly one on whose results another has been decided. */
  private redo(): void {
    const { chance } = this.world;
    const ended = [...this.records.entries.values()].filter(({ path, status }) => path.length > 0 && isEnded(status));
    if (ended.length === 0) return;
    const read = this.records.runs().flatMap((run) => (run.inputs || run.bypassed ? sourcesOf(run) : []));
    const first = read.length > 0 && chance.happens(0.8) ? chance.pick(read) : chance.pick(ended).id;
    const ids = new Set([first, ...(chance.happens(0.3) ? [chance.pick(ended).id] : [])]);
    void this.send(this.api, { action: "rerun", force: chance.happens(0.6), ids: [...ids] });
  }

  private async send(api: Api, change: ChangeRequest): Promise<void> {
    const request = this.asked.aboutRuns({ ...change, onlyOf: this.limitOf(api) });
    const answer = await api.follow(request, api.request("POST", "/changes", change));
    if (answer?.id) request.number = Number(answer.id.slice("c-".length));
  }

  private edit(): void {
    const id = this.waitingTarget();
    if (id === undefined) return;
    const edit = this.specs.edit();
    const seconds = edit.unset?.includes("delay") ? 0 : edit.set?.delay;
    const api = this.mostly(this.records.entries.get(id)?.user);
    const action = seconds === undefined ? "edit" : "delay";
    const request = this.asked.aboutRuns({ action, ids: [id], seconds, onlyOf: this.limitOf(api) });
    void api.follow(request, api.request("PATCH", `/runs/${id}`, edit));
  }

  /** In a team, somebody else may ask instead, with or without the right. */
  private mostly(person: string | undefined): Api {
    const { chance, team } = this.world;
    if (!team) return this.api;
    const isTheirs = person !== undefined && SUBMITTERS.includes(person) && chance.happens(0.7);
    return this.api.as(isTheirs ? person : chance.pick([...SUBMITTERS, ...(team.hasUsers ? [VIEWER, STRANGER] : [])]));
  }

  private limitOf({ caller }: Api): string | undefined {
    return isAdmin(this.world.team, caller) ? undefined : caller;
  }

  private report(): string {
    const [since, until] = [0, 2].map((days) =>
      new Date(this.world.clock.start + days * DAY).toISOString().slice(0, 10),
    );
    return `/usage/report?since=${since}&until=${until}&by=user,project,group,day`;
  }

  private cap(): LimitEdit {
    const { chance } = this.world;
    return { size: chance.between(2, 4), gpusOf: chance.pick([GROUPS, GROUPS, ["big"]]) };
  }

  private resize(): unknown {
    const { chance, size } = this.world;
    const env = { ROUND: String(++this.resizes) };
    return chance.happens(0.5)
      ? this.api.request("PUT", `/groups/${chance.pick(GROUPS)}`, {
          parallel: chance.between(1, size.slots),
          env,
          slotEnv: { 0: { SEAT: env.ROUND } },
        })
      : this.api.request("PUT", `/limits/${chance.pick(LIMITS)}`, { size: chance.between(0, size.slots) });
  }
}

/** A job's variables say whose it really is. */
function ownedBy(person: string | undefined, spec: Spec): Spec {
  return person === undefined ? spec : { ...spec, env: { ...spec.env, OWNER: person } };
}
