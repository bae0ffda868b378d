import type { Network } from "../network.ts";
import type { Placements } from "../placements.ts";
import type { Site } from "../site.ts";

/** What a check of the federation may look at. It gets the hooks of one `site`, and can see into all others. */
export interface Stage {
  site: Site;
  placements: Placements;
  network: Network;
}
