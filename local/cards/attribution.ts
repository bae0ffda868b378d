import type { Tenant } from "../batch/tenants.ts";
import type { CardUsage } from "./nvidia-smi.ts";

/** Whose the memory on one card is. Sizes are MiB. */
export interface Attribution {
  foreignMemory: number;
  /** The part of that which belongs to no listed process, such as a desktop's. */
  unlistedMemory: number;
  /** The jobs that each listed process may belong to. A stranger has none. */
  owners: Map<number, string[]>;
}

export interface Evidence {
  index: number;
  usage: CardUsage;
  /** The jobs that ran during the reading, or so shortly before that their memory may still be there. */
  tenants: Tenant[];
  previous?: Attribution;
  isAlive(pid: number): boolean;
}

/** Where it cannot be told whether memory is a tenant's, it is. */
export function attribute({ index, usage, tenants, previous, isAlive }: Evidence): Attribution {
  const { usedMemory, processes } = usage;
  const holders = tenants.filter(({ cards }) => cards.includes(index)).map(({ id }) => id);
  if (!processes && previous && holders.length > 0) {
    return { ...previous, foreignMemory: Math.min(previous.foreignMemory, usedMemory) };
  }
  const listed = processes ?? [];
  const familyOf = (pid: number): Tenant | undefined => tenants.find(({ pids }) => pids.includes(pid));
  const pidsAreOurs = listed.some(({ pid }) => familyOf(pid));
  const owners = new Map<number, string[]>();
  let [own, strangers] = [0, 0];
  for (const { pid, memory } of listed) {
    const family = familyOf(pid);
    // In a container the ids are the host's. Such a process is a stranger if it came before the job, or outlasts it.
    const guess = (): string[] => (pidsAreOurs || isAlive(pid) ? [] : holders);
    const jobs = family ? [family.id] : (previous?.owners.get(pid) ?? guess());
    owners.set(pid, jobs);
    if (tenants.some(({ id }) => jobs.includes(id))) own += memory;
    else strangers += memory;
  }
  // Under a job, unlisted memory may be the job's own, so only what was there before it counts.
  const unlisted =
    holders.length > 0 ? Math.min(previous?.unlistedMemory ?? 0, usedMemory - strangers) : usedMemory - strangers - own;
  const unlistedMemory = Math.max(0, unlisted);
  return { foreignMemory: strangers + unlistedMemory, unlistedMemory, owners };
}
