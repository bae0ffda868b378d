import { Deployment } from "../deployment.ts";
import { OPERATOR } from "../team.ts";
import type { SiteWorld } from "./site-world.ts";

/** One of several deployments. Its name is also that of its user and of its peer entry at the others. */
export class Site extends Deployment {
  readonly name: string;
  readonly offset: number;

  constructor(world: SiteWorld) {
    super(world, OPERATOR);
    this.name = world.name;
    this.offset = world.offset;
  }
}
