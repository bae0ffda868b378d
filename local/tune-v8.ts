import { setFlagsFromString } from "node:v8";

/** For a process that is only the scheduler. Call it before loading the rest. */
export function tuneV8(): void {
  // With plenty of memory V8 lets garbage reach several times what is live, and that memory is the jobs'.
  setFlagsFromString("--heap-growing-percent=50");
  // Later releases have other tiers, and complain of a flag that they do not know.
  if (!process.versions.node.startsWith("20.")) return;
  // Much code runs a few times for each job. Optimising it all costs more CPU than it saves, and interpreting it is slow.
  setFlagsFromString("--always-sparkplug");
  setFlagsFromString("--interrupt-budget=1000000");
}
