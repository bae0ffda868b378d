import { type Attributes, itemOf } from "../../../shared/ports/dynamo-store.ts";
import { counterKey } from "../../../shared/ports/keys.ts";
import { logicalPartition } from "../../../shared/ports/sharded-store.ts";
import { draftStore } from "../draft.ts";
import type { Head } from "../head.ts";
import type { Layout } from "../layout.ts";
import { readLevelDb } from "./level-db.ts";

/** Copies the tables that dynalite kept in LevelDB into a draft. Items keep their format, and are translated when read. */
export function draftFromLevelDb(layout: Layout): Head {
  return draftStore(layout, (rows) => {
    const drawn: Head["drawn"] = {};
    let items = 0;
    for (const [key, value] of readLevelDb(layout.levelDb)) {
      const table = /^item-slotwise-(state|slots)~/.exec(key)?.[1];
      if (!table) continue;
      const attributes: Attributes = JSON.parse(value);
      const item = itemOf(attributes);
      const { pk, sk } = item.key;
      if (pk === counterKey(sk).pk) drawn[sk] = Number(attributes.drawn?.N);
      else {
        rows.put(table === "state" ? "stateTable" : "slotsTable", { ...item, key: { pk: logicalPartition(pk), sk } });
        items++;
      }
    }
    return { items, drawn };
  });
}
