import type { Mutant } from "../mutants.ts";
import type { Theme } from "./theme.ts";

const ANSWERS = "shared/rules/peers/answers.ts";
const DECIDE = "shared/rules/runs/decide.ts";

/** Each is tried on seeds with several deployments, and if it has a theme only on those. */
export const PEER_MUTANTS: Record<string, Mutant & { theme?: Theme }> = {
  // A reservation is kept for ever.
  "lease's end": {
    breaks: /^lease: .* past/,
    edits: [{ file: DECIDE, from: 'stop(run, "cancelled", LAPSED, now);', to: ";" }],
  },
  // A reserved job starts as soon as it has its slots.
  "lease's bar": {
    breaks: /^unbidden/,
    edits: [{ file: "shared/rules/runs/run.ts", from: " || attempt.isLeased", to: "" }],
  },
  // A renewal is answered, and renews nothing.
  "lease's renewal": {
    breaks: /^lease: .* early/,
    edits: [{ file: "shared/usecases/hosting/steer.ts", from: "now + lease)", to: "0)" }],
  },
  // A job whose host has been silent for a minute has lost its host.
  "unreachable is not lost": {
    breaks: /^(unreachable|outcome): .* is taken to have failed/,
    edits: [
      {
        file: ANSWERS,
        from: 'if (answer.kind !== "view") return;',
        to: `if (at - (remote.silent?.since ?? at) >= PATIENCE) endAs({ status: "failed", cause: "lost-host" });
          if (answer.kind !== "view") return;`,
      },
    ],
  },
  // A proxy's 401 or 403 is taken for a revocation.
  "doubt of proxies": {
    breaks: /^unreachable/,
    edits: [
      {
        file: "shared/ports/peers/call.ts",
        from: "if (detail === undefined) {",
        to: 'if (status === 401 || status === 403) return new PeerTrouble("", "revoked"); if (detail === undefined) {',
      },
    ],
  },
  // A host says that nothing runs while it is still stopping the jobs.
  "revocation's wait": {
    theme: "revocations",
    breaks: /^unreachable/,
    edits: [{ file: "shared/engine/hosting/revoke.ts", from: "if (isAnyLive) return", to: "if (false) return" }],
  },
  // Every initiator takes its own slots first.
  "order of peers": {
    seed: 46,
    theme: "standoff",
    breaks: /^never settles/,
    edits: [{ file: "shared/engine/peers/pull.ts", from: "id < (await asker.ownId())", to: "false" }],
  },
  // Local parties start while a start at a peer is unconfirmed.
  "start order": {
    seed: 22,
    breaks: /^together/,
    edits: [
      {
        file: "shared/rules/peers/start-order.ts",
        from: 'job.remote?.state !== "started" && !outcomeOf(job)',
        to: "job.sent === 0",
      },
    ],
  },
  // A stop that met with silence is not sent again.
  "repeated stop": {
    theme: "cancels",
    breaks: /^stop/,
    edits: [
      {
        file: "shared/engine/peers/pull.ts",
        from: "if (!verdict) return peer.start(",
        to: "if (!verdict || remote.silent) return peer.start(",
      },
      { file: ANSWERS, from: 'else if (answer.kind !== "out-of-turn")', to: "else if (job.sent === 0)" },
    ],
  },
  // A host retries a party, as its initiator does.
  "party's one attempt": {
    breaks: /^twice/,
    edits: [{ file: DECIDE, from: "else if (run.hosted?.party)", to: "else if (false)" }],
  },
  // A host forgets a run that has been cleaned.
  "kept ending": {
    theme: "cleans",
    breaks: /^(outcome|usage)/,
    edits: [{ file: "shared/engine/changes/clean.ts", from: "await keepRemains(context, entry, entry.key);", to: ";" }],
  },
  // A stint's ends are each moved to this clock.
  "stint's length": {
    seed: 20,
    breaks: /^usage/,
    edits: [{ file: ANSWERS, from: "here(from) + Math.min(Math.max(to - from, 0), longest)", to: "here(to)" }],
  },
};
