import { HOUR, MINUTE, SECOND } from "../../../shared/contract/units.ts";
import { play, type Result } from "../play.ts";
import { BEAT, World } from "../world.ts";
import { familiesFor } from "./checks/all.ts";
import { Network } from "./network.ts";
import { type Link, Operator } from "./operator.ts";
import { Placements } from "./placements.ts";
import { Site } from "./site.ts";
import { SiteWorld } from "./site-world.ts";
import { themeOf } from "./theme.ts";

const SETTLES_WITHIN = 2 * HOUR;

/** One seed with two or three deployments. */
export function simulate(seed: number, print?: (line: string) => void, variant?: number): Promise<Result> {
  const world = new World(seed, print, variant);
  const federation = new Federation(world);
  return play(world, () => federation.run(), print !== undefined);
}

class Federation {
  private readonly sites: Site[];
  private readonly network: Network;
  private readonly operators: Operator[];

  constructor(private readonly world: World) {
    const { chance } = world;
    const theme = themeOf(world.seed);
    const placements = new Placements();
    const names = chance.happens(0.25) ? ["ash", "elm", "oak"] : ["ash", "elm"];
    this.sites = names.map((name) => new Site(new SiteWorld(world, name)));
    this.network = new Network(world, this.sites, placements);
    for (const site of this.sites) site.watch(familiesFor({ site, placements, network: this.network }));
    world.count(`seeds with ${names.length} deployments`);

    // Either all send work to all, or only the first does, which then cannot be pushed to.
    const initiators = theme === "standoff" || chance.happens(0.5) ? this.sites : this.sites.slice(0, 1);
    const parted = theme === "standoff" ? 1 : chance.pick([0, 0.5, 0.5, 1]);
    const links = initiators.flatMap((home) =>
      this.sites
        .filter((host) => host !== home)
        .map((host): Link => ({ home, host, role: chance.happens(0.1 + parted / 2) ? "peer" : "member" })),
    );
    // Small worlds find most races.
    const isLarge = chance.happens(0.12);
    const isLong = theme === "revocations" || theme === "cancels" || chance.happens(0.05);
    const limited = chance.happens(isLarge ? 0.5 : 0.1) ? 0.8 : 0;
    this.operators = this.sites.map((site) => {
      const usual = initiators.includes(site) ? 1 : chance.between(0, 1);
      const workload = {
        submissions: usual + Number(isLarge),
        parted,
        sets: isLarge ? 0.25 : 0.1,
        long: isLong ? 0.7 : 0,
        limited,
        theme,
      };
      return new Operator(site, links, placements, workload);
    });
  }

  async run(): Promise<void> {
    const { world, sites, operators, network } = this;
    const { chance, clock } = world;
    if (world.isFaultFree) for (const site of sites) site.watchTheClock();
    await Promise.all(operators.map((operator) => operator.offer()));
    await Promise.all(operators.map((operator) => operator.connect()));
    for (const operator of operators) operator.begin();
    const busyness = chance.pick([0.15, 0.3, 0.5]);
    for (let beat = chance.between(4, 16); beat > -4; beat--) {
      clock.after(chance.spread(1, BEAT), () => network.disturb());
      await clock.sleep(world.onBeat(BEAT / 2));
      for (const [index, site] of sites.entries()) {
        if ((beat - 5 * index) % 15 === 0) site.tick();
        clock.after(chance.spread(1, 500), () => site.executions.disturb());
      }
      for (const operator of operators) operator.pursueTheme();
      while (beat > 0 && chance.happens(busyness)) {
        const operator = chance.pick(operators);
        clock.after(chance.spread(1, 1_500), () => operator.act());
      }
    }
    for (const each of [network, ...sites.map((site) => site.world)]) each.endFaults();
    await this.settle();
    await Promise.all(operators.map((operator) => operator.readUsage()));
    for (const site of sites) site.tell((check) => check.settled?.());
  }

  private async settle(): Promise<void> {
    const { world, sites } = this;
    const deadline = world.clock.now() + SETTLES_WITHIN;
    for (;;) {
      for (const operator of this.operators) operator.releaseHeld();
      // A pass finds nothing to do where nothing is left, and would only cost time.
      for (const site of sites) if (site.leftovers().length > 0) site.tick();
      await world.clock.sleep(world.onBeat(MINUTE - SECOND));

      for (const site of sites) site.tell((check) => check.everyCalmMinute?.());
      const left = sites.flatMap((site) => site.leftovers().map((each) => `${each} at ${site.name}`));
      const isQuiet = sites.every(({ lambdas }) => lambdas.pending === 0);
      if (isQuiet && left.length === 0) return;
      // What a crash left half stored is kept for a quarter of an hour, in which the passes have nothing to show.
      if (isQuiet && left.every((each) => /^item (live#|runs|unfinished|hosted)|outlived/.test(each)))
        await world.clock.sleep(15 * MINUTE);
      if (world.clock.now() > deadline) return world.fail(`never settles: ${left.slice(0, 6).join("; ")}`);
    }
  }
}
