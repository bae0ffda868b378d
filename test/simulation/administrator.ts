import { type Budget, PERIODS } from "../../shared/contract/schema/money.ts";
import type { UserEdit } from "../../shared/contract/schema/user.ts";
import { HOUR, SECOND } from "../../shared/contract/units.ts";
import type { Api } from "./api.ts";
import { GROUPS } from "./specs.ts";
import { ADMIN, MEMBERS, OPERATOR, PROJECTS, type Team, VIEWER } from "./team.ts";
import type { World } from "./world.ts";

const BUDGETS = ["first", "second", "third"];
const SUBMITTERS = [ADMIN, ...MEMBERS];

/** Whoever keeps a team's users, prices and budgets. */
export class Administrator {
  readonly habits: (() => unknown)[] = [];
  private readonly budgets = new Map<string, Budget>();
  /** None is used twice, so an amount tells which budget an announcement is about. */
  private readonly amounts = new Set<number>();

  constructor(
    private readonly world: World,
    private readonly team: Team,
    private readonly api: Api,
  ) {}

  async setUp(): Promise<void> {
    const { api, team } = this;
    const { chance } = this.world;
    const policy = { halfLife: team.halfLife, fairShare: chance.happens(0.85), gpuPrices: this.prices() };
    await api.insist("PATCH", "/policy", policy);
    if (team.hasUsers) {
      for (const name of SUBMITTERS) await api.insist("POST", "/users", this.user(name));
      await api.insist("POST", "/users", { name: VIEWER, role: "viewer" });
      if (chance.happens(0.5)) this.habits.push(this.changeUser);
    }
    for (const name of BUDGETS.slice(0, chance.pick([0, 1, 1, 2, 3])))
      await api.insist("PUT", `/budgets/${name}`, this.budget(name));
    if (chance.happens(0.5)) this.habits.push(this.changeBudget);
    if (chance.happens(0.5)) this.habits.push(this.changePolicy);
  }

  /** Removes every budget and every user's cap. */
  async openUp(): Promise<void> {
    const { api } = this;
    for (const name of this.budgets.keys()) await api.insist("DELETE", `/budgets/${name}`, {});
    // Long enough to see that the removal alone has started what they held.
    await this.world.clock.sleep(3 * SECOND);
    for (const name of this.team.hasUsers ? SUBMITTERS : []) {
      const { isRefusal } = await api.insist("PATCH", `/users/${name}`, { maxGpus: null });
      if (isRefusal) await api.insist("DELETE", `/users/${name}`, {});
    }
  }

  private user(name: string): UserEdit & { name: string } {
    const { chance } = this.world;
    const maxGpus = chance.happens(0.3) ? chance.between(2, 3) : undefined;
    return { name, role: name === ADMIN ? "admin" : "member", share: chance.pick([0.5, 1, 1, 3]), maxGpus };
  }

  private prices(): Record<string, number | null> {
    const { chance } = this.world;
    return { default: chance.between(1, 4), "gpu-80gb": chance.pick([null, 5, 7.5]) };
  }

  /** It is spent after seconds or minutes of one GPU. Setting one again mostly raises it. */
  private budget(name: string): Budget {
    const { chance, hasGpus } = this.world;
    const { usd, gpuHours, ...earlier } = this.budgets.get(name) ?? {};
    const size = usd ?? gpuHours;
    const isRaised = size !== undefined && chance.happens(0.7);
    const isInDollars = isRaised ? usd !== undefined : chance.happens(hasGpus ? 0.4 : 0.9);
    const hours = (chance.spread(3, 400) * SECOND) / HOUR;
    const amount = this.unused(isRaised ? size * chance.pick([1.2, 2, 5]) : hours * (isInDollars ? 2 : 1));
    const scope = chance.some<Partial<Budget>>([
      [0.5, { user: chance.pick([...SUBMITTERS, OPERATOR]) }],
      [0.25, { project: chance.pick(PROJECTS) }],
      [0.2, { group: chance.pick(GROUPS) }],
      // biome-ignore lint/suspicious/noThenProperty: it is text, so nothing takes a budget for a promise
      [0.5, { then: "stop" }],
    ]);
    const terms = isRaised ? earlier : Object.assign({ per: chance.pick(PERIODS) }, ...scope);
    const budget: Budget = { ...terms, [isInDollars ? "usd" : "gpuHours"]: amount };
    this.budgets.set(name, budget);
    return budget;
  }

  /** With no more digits than an announcement shows. */
  private unused(about: number): number {
    const amount = Number(about.toPrecision(2));
    if (this.amounts.has(amount)) return this.unused(about * 1.02);
    this.amounts.add(amount);
    return amount;
  }

  private readonly changeBudget = (): unknown => {
    const { chance } = this.world;
    const name = chance.pick(chance.happens(0.7) && this.budgets.size > 0 ? [...this.budgets.keys()] : BUDGETS);
    return chance.happens(0.25)
      ? this.api.request("DELETE", `/budgets/${name}`)
      : this.api.request("PUT", `/budgets/${name}`, this.budget(name));
  };

  private readonly changePolicy = (): unknown => {
    const { chance } = this.world;
    const edit = chance.happens(0.7) ? { gpuPrices: this.prices() } : { fairShare: chance.happens(0.5) };
    return this.api.request("PATCH", "/policy", edit);
  };

  private readonly changeUser = (): unknown => {
    const { api } = this;
    const { chance } = this.world;
    const member = chance.pick(MEMBERS);
    const edit = (name: string, body: UserEdit) => api.request("PATCH", `/users/${name}`, body);
    const cap = () => edit(chance.pick(SUBMITTERS), { maxGpus: chance.pick([null, 0, 1, 2, 2, 3]) });
    return chance.pick([
      cap,
      cap,
      cap,
      () => edit(chance.pick(SUBMITTERS), { share: chance.pick([0.1, 1, 10]) }),
      () => edit(member, { role: chance.pick(["viewer", "member"]) }),
      () => api.request("DELETE", `/users/${member}`),
      () => api.request("POST", "/users", this.user(member)),
    ])();
  };
}
