import { announcements } from "./announcements.ts";
import { attemptRecords } from "./attempt-records.ts";
import { budgets } from "./budgets.ts";
import { cancels } from "./cancels.ts";
import { cards } from "./cards.ts";
import { charges } from "./charges.ts";
import type { Check, Scene } from "./check.ts";
import { deadlines } from "./deadlines.ts";
import { decisions } from "./decisions.ts";
import { delays } from "./delays.ts";
import { dependencies } from "./dependencies.ts";
import { fairShare } from "./fair-share.ts";
import { holds } from "./holds.ts";
import { jobs } from "./jobs.ts";
import { nodes } from "./nodes.ts";
import { nothingLost } from "./nothing-lost.ts";
import { once } from "./once.ts";
import { outcomes } from "./outcomes.ts";
import { outputFolders } from "./output-folders.ts";
import { pruning } from "./pruning.ts";
import { rankings } from "./rankings.ts";
import { reruns } from "./reruns.ts";
import { results } from "./results.ts";
import { retention } from "./retention.ts";
import { rights } from "./rights.ts";
import { schedules } from "./schedules.ts";
import { scheduling } from "./scheduling.ts";
import { slots } from "./slots.ts";
import { triggers } from "./triggers.ts";
import { userCaps } from "./user-caps.ts";
import { waiting } from "./waiting.ts";

/** Of two families that object to one write, the earlier is reported. */
export const FAMILIES: ((scene: Scene) => Check)[] = [
  once,
  jobs,
  attemptRecords,
  slots,
  cards,
  nothingLost,
  cancels,
  reruns,
  holds,
  delays,
  deadlines,
  waiting,
  fairShare,
  scheduling,
  nodes,
  pruning,
  outcomes,
  outputFolders,
  decisions,
  dependencies,
  results,
  rankings,
  retention,
  schedules,
  triggers,
  rights,
  userCaps,
  charges,
  budgets,
  announcements,
];
