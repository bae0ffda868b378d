import type { PeerAddress } from "../../../shared/contract/schema/peer.ts";
import { MINUTE, SECOND } from "../../../shared/contract/units.ts";
import { Chance } from "../chance.ts";
import { arnOf } from "../team.ts";
import type { World } from "../world.ts";
import type { Placements, Reply, Request } from "./placements.ts";
import type { Site } from "./site.ts";
import { themeOf } from "./theme.ts";

/** Each fault's highest probability, per message, start or beat. */
const FAULTS = {
  "lost message": 0.25,
  "late message": 0.25,
  "repeated message": 0.3,
  "lost answer": 0.25,
  "late answer": 0.25,
  "proxy's error": 0.1,
  "cut link": 0.1,
  "cut at a start": 0.5,
};
type Fault = keyof typeof FAULTS;

/** As long as the real client waits. */
const DEADLINE = 6 * SECOND;
/** Longer than a lease. */
const LATEST = 4 * MINUTE;

export function addressOf({ name }: Site): PeerAddress {
  return { url: `https://${name}.example`, tokenSecret: name };
}

/** Carries requests from one deployment to another's API handler, and the answers back, or fails to. */
export class Network {
  private readonly noise: Chance;
  private readonly hasPushes: boolean;
  private rates: Partial<Record<Fault, number>> = {};
  /** Until when nothing passes, by `from>to`. */
  private readonly cuts = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly sites: Site[],
    private readonly placements: Placements,
  ) {
    const { chance } = world;
    this.noise = new Chance(chance.between(1, 2 ** 30));
    this.hasPushes = chance.happens(0.6);
    for (const [fault, most] of world.isFaultFree ? [] : Object.entries(FAULTS)) {
      if (chance.happens(0.6)) this.rates[fault as Fault] = most * chance.pick([0.1, 0.4, 1]);
    }
    const theme = themeOf(world.seed);
    if (!world.isFaultFree && (theme === "cancels" || theme === "cleans")) this.rates["cut at a start"] = 0.8;
    for (const site of sites) site.lambdas.backends.peers = { send: (call) => this.send(site, ...call) };
  }

  isWhole(one: Site, other: Site): boolean {
    return !this.isCut(one, other) && !this.isCut(other, one);
  }

  /** Perhaps cuts a link in one direction or both, or cuts a deployment off from all others. */
  disturb(): void {
    const { noise, sites } = this;
    if (!this.strikes("cut link")) return;
    const one = noise.pick(sites);
    const others = sites.filter((site) => site !== one);
    const until = this.endOfCut();
    const isMutual = noise.happens(0.7);
    for (const other of noise.happens(0.5) ? others : [noise.pick(others)]) {
      this.cut(one, other, until);
      if (isMutual) this.cut(other, one, until);
    }
  }

  /** The cuts run their course. */
  endFaults(): void {
    this.rates = {};
  }

  private endOfCut(): number {
    // A cancelled job has to outlive its cut.
    const seconds = themeOf(this.world.seed) === "cancels" ? [30, 80] : [8, 30, 80, 170, 200, 420];
    return this.world.clock.now() + this.noise.pick(seconds) * SECOND;
  }

  private cut(from: Site, to: Site, until: number): void {
    const link = `${from.name}>${to.name}`;
    this.cuts.set(link, Math.max(until, this.cuts.get(link) ?? 0));
    this.world.trace(() => `link ${link} is cut for ${(until - this.world.clock.now()) / SECOND} s`);
  }

  private isCut(from: Site, to: Site): boolean {
    return this.world.clock.now() < (this.cuts.get(`${from.name}>${to.name}`) ?? 0);
  }

  private strikes(fault: Fault): boolean {
    if (!this.noise.happens(this.rates[fault] ?? 0)) return false;
    const faults: Record<string, number> = this.world.faults;
    faults[fault] = (faults[fault] ?? 0) + 1;
    return true;
  }

  private send(from: Site, { url }: PeerAddress, request: Request): Promise<Reply> {
    const { world, noise } = this;
    const to = this.sites.find((site) => addressOf(site).url === url);
    if (!to) throw new TypeError(`there is no deployment at ${url}`);
    world.count("messages");
    const note = (what: string): void =>
      world.trace(() => `${from.name}>${to.name} ${request.method} ${request.path} ${what}`);
    note(`is sent ${request.body ?? ""}`);
    this.placements.sent(from, to, request);
    // Just before the start leaves, before its answer does, or a little later.
    if (request.path.endsWith("/start") && this.strikes("cut at a start")) {
      const cut = (): void => {
        for (const [one, other] of [
          [from, to],
          [to, from],
        ] as const)
          this.cut(one, other, this.endOfCut());
      };
      if (noise.happens(0.3)) cut();
      else world.clock.after(noise.spread(30, 5 * SECOND), cut);
    }
    return new Promise((resolve, reject) => {
      const isBarred = request.path === "/v1/news" && !this.hasPushes;
      const isLost = isBarred || this.isCut(from, to) || this.strikes("lost message");
      // A connection is either refused at once, or never answers.
      const deadline = world.clock.after(isLost && noise.happens(0.5) ? 10 : DEADLINE, () => {
        note("has no answer");
        reject(new Error("injected silence"));
      });
      const answer = (reply: Reply): void => {
        if (this.isCut(to, from) || this.strikes("lost answer")) return;
        const seen = this.strikes("proxy's error") ? this.proxysError() : reply;
        world.clock.after(this.strikes("late answer") ? noise.spread(200, 2 * DEADLINE) : noise.between(1, 30), () => {
          note(`is answered ${seen.status} ${seen.body}`);
          world.clock.cancel(deadline);
          resolve(seen);
        });
      };
      if (isLost) return;
      const lateness = (): number => noise.spread(noise.pick([200, 20 * SECOND]), LATEST);
      const delay = this.strikes("late message") ? lateness() : noise.between(1, 30);
      to.lambdas.later(delay, () => this.handle(from, to, request).then(answer));
      while (this.strikes("repeated message")) to.lambdas.later(lateness(), () => this.handle(from, to, request));
    });
  }

  private proxysError(): Reply {
    return { status: this.noise.pick([401, 403, 404, 502, 503]), body: '{"message":"injected"}' };
  }

  private async handle(from: Site, to: Site, request: Request): Promise<Reply> {
    const [rawPath, rawQueryString = ""] = request.path.split("?");
    const requestContext = { http: { method: request.method }, authorizer: { iam: { userArn: arnOf(from.name) } } };
    const event = { requestContext, rawPath, rawQueryString, headers: {}, body: request.body };
    const handled = this.placements.arrived(from, to, request);
    const reply = await to.lambdas.invoke<{ statusCode: number; body: string }>("api", event).then(
      ({ statusCode, body }) => ({ status: statusCode, body }),
      () => ({ status: 500, body: '{"message":"Internal Server Error"}' }),
    );
    if (reply.status === 400) to.world.fail(`protocol: a request of ${from.name} is invalid: ${reply.body}`);
    handled(reply);
    return reply;
  }
}
