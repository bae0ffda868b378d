import { type Config, type GpuClassConfig, settingError } from "./config.ts";
import { lustreScripts } from "./mounts.ts";

/** How a class's hosts differ from Batch's usual ones. */
export interface HostOptions {
  ami?: string;
  /** Scripts that run at boot, in this order. */
  userData: string[];
  scratch: boolean;
  /** Which one of the network's subnets the hosts keep to, from 1. */
  zone?: number;
  reservation?: { id: string; isBlock: boolean };
  placementGroup: boolean;
  /** 0 without EFA. */
  efaCards: number;
}

/** EC2 takes 16 KB, which must also hold Batch's own part and the script for scratch. */
const MOST_USER_DATA_BYTES = 12 * 1024;

/** Checks that a class's options can work together. `sizes` counts the sizes that the class may start. */
export function hostOptionsOf(
  field: string,
  given: GpuClassConfig,
  config: Config,
  { sizes, efaCards }: { sizes?: number; efaCards?: number } = {},
): { spot: boolean; options: HostOptions } {
  const { ami, scratch = false, zone, capacityReservation, capacityBlock, efa = false } = given;
  const refuse = (key: string, reason: string): Error => settingError(`${field}.${key}: ${reason}`);
  if (capacityReservation && capacityBlock) throw refuse("capacityBlock", "give this or capacityReservation, not both");
  const id = capacityReservation ?? capacityBlock;
  // A reservation lies where it was made, so its hosts cannot join a new placement group.
  const placementGroup = given.placementGroup ?? (efa && !id);
  if (placementGroup && id) throw refuse("placementGroup", "reserved hosts cannot join a new placement group");

  const firstOf = (keys: object): string | undefined => Object.entries(keys).find(([, value]) => value)?.[0];
  const forOneSize = firstOf({ capacityReservation, capacityBlock, efa });
  if (forOneSize && sizes !== 1) {
    throw refuse(forOneSize, 'this is for one size of host. Name it, as in instanceFamilies: ["p5.48xlarge"]');
  }
  if (efa && !efaCards) throw refuse("efa", "this size is not known to have one. See the manual for those that do");
  const forOneZone = forOneSize ?? firstOf({ placementGroup });
  if (forOneZone && !zone) throw refuse(forOneZone, "its hosts must share an Availability Zone, so set zone");
  if (forOneZone && given.spot) throw refuse("spot", `a class with ${forOneZone} is On-Demand only`);

  const userData = [...lustreScripts(config), config.userData, given.userData].flatMap((script) => script ?? []);
  if (Buffer.byteLength(userData.join("")) > MOST_USER_DATA_BYTES) {
    throw refuse("userData", `expected at most ${MOST_USER_DATA_BYTES / 1024} KB, with the userData of all classes`);
  }
  const reservation = id === undefined ? undefined : { id, isBlock: capacityBlock !== undefined };
  return {
    spot: given.spot ?? !forOneZone,
    options: { ami, userData, scratch, zone, reservation, placementGroup, efaCards: efa ? (efaCards ?? 0) : 0 },
  };
}
