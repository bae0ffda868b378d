import type { ChangeRequest } from "../../../shared/contract/schema/change.ts";
import type { UserEdit } from "../../../shared/contract/schema/user.ts";
import { DAY } from "../../../shared/contract/units.ts";
import { rootOf } from "../../../shared/rules/runs/id.ts";
import type { Chance } from "../chance.ts";
import { addressOf } from "./network.ts";
import { liveJobsOf, type Placement, type Placements } from "./placements.ts";
import type { Site } from "./site.ts";
import { FederatedSpecs, LIMIT, offeredTask, TASK, type Workload } from "./specs.ts";

/** `home` may send jobs to `host`: parties only, or with the role member also whole runs. */
export interface Link {
  home: Site;
  host: Site;
  role: "peer" | "member";
}

/** Whoever uses and administers one site, both as an initiator and as a host. */
export class Operator {
  private readonly chance: Chance;
  private readonly specs: FederatedSpecs;
  private readonly habits: (() => unknown)[];
  private readonly outward: Link[];
  private readonly inward: Link[];
  private readonly overflow: string[];
  private readonly pursued = new Set<Placement>();
  private submissions = 0;

  constructor(
    private readonly site: Site,
    links: Link[],
    private readonly placements: Placements,
    private readonly workload: Workload,
  ) {
    const { chance } = site.world;
    this.chance = chance;
    this.outward = links.filter(({ home }) => home === site);
    this.inward = links.filter(({ host }) => host === site);
    const peers = this.outward.map(({ host }) => host.name);
    const members = this.outward.flatMap(({ host, role }) => (role === "member" ? [host.name] : []));
    // One that takes only parties has to refuse.
    this.overflow =
      workload.parted < 1 ? peers.filter((peer) => chance.happens(members.includes(peer) ? 0.9 : 0.3)) : [];
    this.specs = new FederatedSpecs(chance, peers, members, workload);
    this.habits = chance.some<() => unknown>([
      [1, () => this.submit()],
      [0.5, () => this.change("cancel")],
      [0.3, () => this.change(chance.pick(["hold", "hold", "release"]))],
      [0.3, () => this.change("rerun", chance.happens(0.5))],
      [0.3, () => this.change("requeue")],
      [0.3, () => this.change("clean")],
      [0.3, () => this.edit()],
      [0.2, () => this.disown()],
    ]);
    if (workload.theme === "standoff") this.habits = [() => this.submit()];
  }

  /** What its partners need of it. */
  async offer(): Promise<void> {
    const { api, world } = this.site;
    const { chance } = this;
    if (this.inward.length === 0) return;
    // The checks of order, which are on without faults, know no turns of partners.
    const policy = { gpuPrices: { default: chance.between(1, 9) }, fairShare: !world.isFaultFree };
    await api.insist("PATCH", "/policy", policy);
    await api.insist("POST", "/tasks", offeredTask(chance), "task");
    for (const link of this.inward) await api.insist("POST", "/users", { name: link.home.name, ...termsOf(link) });
  }

  async connect(): Promise<void> {
    const { chance, overflow } = this;
    const { api } = this.site;
    for (const { host } of this.outward) await api.insist("PUT", `/peers/${host.name}`, addressOf(host));
    const spill = overflow.length > 0 && { overflow, overflowAfter: chance.pick([0, 4, 20]) };
    const parallel = this.workload.theme === "standoff" ? 1 : chance.pick([1, 1, 2]);
    await api.insist("PUT", "/groups/default", { parallel, ...spill });
    if (this.workload.limited > 0) await api.insist("PUT", `/limits/${LIMIT}`, { size: 1 });
  }

  begin(): void {
    for (let first = this.workload.submissions - Number(this.chance.happens(0.1)); first > 0; first--)
      void this.submit();
  }

  act(): void {
    this.chance.pick(this.habits)();
  }

  /** At each beat: does what the seed's theme is about, to the jobs that are ripe for it. */
  pursueTheme(): void {
    const { site, chance } = this;
    const { theme } = this.workload;
    for (const placement of theme ? this.placements.all() : []) {
      const { home, host, hosted, run } = placement;
      const isLive = liveJobsOf(placement).length > 0;
      if (!hosted || this.pursued.has(placement) || (theme === "cancels" ? home : host) !== site) continue;
      if (!(theme === "cleans" ? hosted.endedAt : isLive) || chance.happens(0.4)) continue;
      this.pursued.add(placement);
      if (theme === "cancels") void this.send({ action: "cancel", ids: [run] });
      if (theme === "cleans") void this.send({ action: "clean", ids: [hosted.id] });
      if (theme !== "revocations") continue;
      this.placements.disown(home, host);
      void site.api.request("DELETE", `/users/${home.name}`);
    }
  }

  /** Nothing else is done to help the runs along: more slots would also end a deadlock. */
  releaseHeld(): void {
    const ids = this.site.records.runs().flatMap((run) => (run.held ? [run.id] : []));
    if (ids.length > 0) void this.send({ action: "release", ids });
  }

  async readUsage(): Promise<void> {
    const { api, world } = this.site;
    const [since, until] = [-1, 2].map((days) => new Date(world.clock.start + days * DAY).toISOString().slice(0, 10));
    const { rows } = await api.insist("GET", `/usage/report?since=${since}&until=${until}&by=user`, {});
    if (!rows) world.fail("the usage report was refused");
  }

  private async submit(): Promise<void> {
    const { api, asked } = this.site;
    if (this.submissions >= this.workload.submissions) return;
    const name = `submission-${++this.submissions}`;
    const { id, isRefusal, ...rest } = await api.insist("POST", "/runs", { ...this.specs.submission(), name }, name);
    if (id) asked.accepted.add(id);
    if (isRefusal) this.site.world.fail(`the simulation's submission was refused: ${JSON.stringify(rest)}`);
  }

  /** Its own runs and those that it hosts alike. */
  private target(): string | undefined {
    return this.chance.pick([...this.site.records.entries.keys()]);
  }

  private change(action: ChangeRequest["action"], force?: boolean): void {
    const id = this.target();
    if (id !== undefined) void this.send({ action, force, ids: [action === "clean" ? rootOf(id) : id] });
  }

  private async send(change: ChangeRequest): Promise<void> {
    const { api, asked } = this.site;
    const request = asked.aboutRuns(change);
    const answer = await api.follow(request, api.request("POST", "/changes", change));
    if (answer?.id) request.number = Number(answer.id.slice("c-".length));
  }

  private edit(): void {
    const { api, asked } = this.site;
    const id = this.target();
    if (id === undefined) return;
    const edit = this.specs.edit();
    const seconds = edit.set?.delay;
    const request = asked.aboutRuns({ action: seconds === undefined ? "edit" : "delay", ids: [id], seconds });
    void api.follow(request, api.request("PATCH", `/runs/${id}`, edit));
  }

  /** Revokes a partner or withdraws its task, and perhaps thinks better of it. */
  private disown(): void {
    const { chance } = this;
    const { api } = this.site;
    const link = chance.pick(this.inward);
    if (!link) return;
    const { name } = link.home;
    this.placements.disown(link.home, link.host);
    void chance.pick([
      () => api.request("DELETE", `/users/${name}`),
      () => api.request("PATCH", `/users/${name}`, { role: "viewer" }),
      () => api.request("PATCH", `/users/${name}`, { role: "peer", tasks: null }),
      () => api.request("PATCH", `/users/${name}`, termsOf(link)),
      () => api.request("POST", "/users", { name, ...termsOf(link) }),
    ])();
  }
}

function termsOf({ role }: Link): UserEdit {
  return role === "peer" ? { role, tasks: [TASK], group: "default" } : { role };
}
