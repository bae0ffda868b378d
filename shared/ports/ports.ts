import type { Executor } from "./executor.ts";
import type { Services } from "./services.ts";
import type { Store } from "./store.ts";

/** All that the engine can do to the world. It knows the store and the executor only by these interfaces. */
export interface Ports extends Omit<Services, "dynamo" | "batch" | "logs"> {
  store: Store;
  executor: Executor;
}
