import type { Firing } from "../../shared/engine/firings/firing.ts";
import type { Attributes } from "../../shared/ports/dynamo-store.ts";
import type { Entry } from "../../shared/rules/runs/entry.ts";
import type { Run } from "../../shared/rules/runs/run.ts";
import type { Ledger } from "../../shared/rules/scheduling/ledger.ts";

export interface Watcher {
  entryWritten(before: Entry | undefined, after: Entry | undefined): void;
  ledgerWritten(name: string, before: Ledger | undefined, after: Ledger | undefined): void;
}

/** A copy of what the tables hold, kept up write by write, for the checks to read. */
export class Records {
  readonly entries = new Map<string, Entry>();
  /** By `group#NAME` or `limit#NAME`. */
  readonly ledgers = new Map<string, Ledger>();
  readonly firings = new Map<string, Firing>();
  /** The keys of markers, queue entries and the items that stand for cleaned submissions. */
  readonly unfinished = new Set<string>();
  watcher?: Watcher;
  private readonly ids = new Map<string, string>();

  write(pk: string, sk: string, item: Attributes | undefined): void {
    const key = `${pk}/${sk}`;
    const value = () => item && JSON.parse(item.data?.S ?? "null");
    if (pk === "runs" || pk.startsWith("members#")) {
      const stored: Entry | undefined = value();
      const id = stored?.id ?? this.ids.get(key) ?? "";
      const after = stored?.removed ? undefined : stored;
      if (stored?.removed) this.unfinished.add(key);
      else this.unfinished.delete(key);
      this.ids.set(key, id);
      this.watcher?.entryWritten(replace(this.entries, id, after), after);
    } else if (sk === "ledger") {
      const after = value();
      this.watcher?.ledgerWritten(pk, replace(this.ledgers, pk, after), after);
    } else if (pk.startsWith("firings#")) {
      replace(this.firings, key, value());
    } else if (pk.startsWith("live#") || pk.startsWith("queue#")) {
      if (item) this.unfinished.add(key);
      else this.unfinished.delete(key);
    }
  }

  runs(): Run[] {
    return [...this.entries.values()].filter((entry) => entry.kind === "run");
  }

  /** The runs that an id stands for. */
  runsOf(id: string): Run[] {
    return this.runs().filter((run) => isWithin(run.id, id));
  }
}

export function isWithin(id: string, outer: string): boolean {
  return id === outer || id.startsWith(`${outer}.`);
}

function replace<T>(map: Map<string, T>, key: string, value: T | undefined): T | undefined {
  const before = map.get(key);
  if (value) map.set(key, value);
  else map.delete(key);
  return before;
}
