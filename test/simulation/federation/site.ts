import { Api } from "../api.ts";
import { Simulation } from "../simulation.ts";
import { OPERATOR } from "../team.ts";
import type { SiteWorld } from "./site-world.ts";

/** One of several deployments. Its name is also that of its user and of its peer entry at the others. */
export class Site extends Simulation {
  readonly name: string;
  readonly offset: number;
  readonly api: Api;

  constructor(world: SiteWorld) {
    super(world);
    this.name = world.name;
    this.offset = world.offset;
    this.api = new Api(world, this.lambdas, (exchange) => this.tell((check) => check.answered?.(exchange)), OPERATOR);
  }
}
