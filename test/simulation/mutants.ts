/** A safeguard taken out of the source while it is bundled. The simulation has to notice each of them. */
export interface Mutant {
  /** The violation that has to be reported. */
  breaks: RegExp;
  /** What it breaks is promised only without faults, so only such seeds are tried. */
  needsCalm?: boolean;
  /** One that has caught it, if the first few do not. It is tried first, and need not be kept up to date. */
  seed?: number;
  edits: { file: string; from: string; to: string }[];
}

export const MUTANTS: Record<string, Mutant> = {
  // A dispatcher whose grant comes too late frees the holder, although another dispatcher has finished that grant.
  "ticket rule": {
    breaks: /^(one owner|no leaks)/,
    seed: 1,
    edits: [
      {
        file: "shared/rules/scheduling/ledger.ts",
        from: 'return run.status !== "queued" && !isActive(run.status);',
        to: 'return run.status !== "queued";',
      },
    ],
  },
  // Whoever finds a firing admitted calls the resolver, whether or not its own write claimed it.
  "firing claim": {
    breaks: /^resolved once/,
    seed: 49,
    edits: [
      {
        file: "shared/engine/firings/advance.ts",
        from: 'if (written?.value.progress.stage === "resolving") {',
        to: `if (step.progress?.stage === "resolving") {
          written ??= { ...stored, value: { ...firing, progress: step.progress } };`,
      },
    ],
  },
  // A submit whose reply was lost is written off without a look for its job by name.
  "job adoption": {
    breaks: /^(one job per attempt|one owner|no leaks|charged too little: nothing)/,
    seed: 399,
    edits: [
      {
        file: "shared/ports/batch/executor.ts",
        from: "await this.services.batch.listJobs({ jobQueue, filters })",
        to: "{}",
      },
    ],
  },
  // A cancel also hits the next id.
  "cancel's aim": {
    breaks: /^cancel: .* unasked/,
    seed: 4,
    edits: [
      {
        file: "shared/usecases/change.ts",
        from: 'if (kind === "clean") {',
        to: 'if (kind === "cancel") selection.ids &&= selection.ids.flatMap((id) => [id, String(Number.parseInt(id) + 1)]); if (kind === "clean") {',
      },
    ],
  },
  // A rerun also hits the next id.
  "rerun's aim": {
    breaks: /^rerun: .* unasked/,
    seed: 9,
    edits: [
      {
        file: "shared/usecases/change.ts",
        from: 'if (kind === "clean") {',
        to: 'if (kind === "rerun") selection.ids &&= selection.ids.flatMap((id) => [id, String(Number.parseInt(id) + 1)]); if (kind === "clean") {',
      },
    ],
  },
  // A hold is reported done, and holds nothing.
  hold: {
    breaks: /^hold: .* was held, and started/,
    seed: 6,
    edits: [{ file: "shared/engine/changes/actions.ts", from: "run.held = true;", to: "" }],
  },
  // A run that is submitted held is queued.
  "hold at submit": {
    breaks: /^hold: .* submitted held/,
    seed: 8,
    edits: [{ file: "shared/rules/sets/plan.ts", from: "held: hold,", to: "held: false," }],
  },
  // A run that is submitted with a delay is queued at once.
  delay: {
    breaks: /^delay/,
    seed: 2,
    edits: [{ file: "shared/rules/sets/plan.ts", from: "createdAt + spec.delay * SECOND", to: "createdAt" }],
  },
  // An edit of the delay ends it.
  "edited delay": {
    breaks: /^delay/,
    seed: 239,
    edits: [{ file: "shared/engine/changes/edit.ts", from: "now + (set.delay ?? 0) * SECOND", to: "now" }],
  },
  // A driver sleeps ten seconds past its deadline.
  alarm: {
    breaks: /^late/,
    seed: 16,
    edits: [
      {
        file: "shared/rules/runs/directive.ts",
        from: "timeoutSeconds: Math.max(1, Math.ceil((until - now) / SECOND))",
        to: "timeoutSeconds: Math.ceil((until - now) / SECOND) + 10",
      },
    ],
  },
  // A job is stopped after half of its timeout.
  "full timeout": {
    breaks: /^early/,
    seed: 4,
    edits: [
      {
        file: "shared/rules/runs/attempt.ts",
        from: "startedAt + spec.timeout * SECOND",
        to: "startedAt + spec.timeout * 500",
      },
    ],
  },
  // Only the main node of a multi-node job counts.
  "child node": {
    breaks: /^nodes/,
    seed: 32,
    edits: [{ file: "shared/rules/jobs/job.ts", from: "nodeFailure(copy) ?? ", to: "" }],
  },
  // Whatever has ended expires.
  "retention period": {
    breaks: /^retention/,
    seed: 8,
    edits: [{ file: "shared/usecases/reconcile/expire.ts", from: "now - retention", to: "now" }],
  },
  // A paused schedule loses its timers, but still lets firings through.
  "schedule pause": {
    breaks: /^schedule: .* pause/,
    seed: 129,
    edits: [{ file: "shared/engine/firings/steps.ts", from: "if (schedule.pause !== undefined)", to: "if (false)" }],
  },
  // A schedule keeps the timers that it was created with.
  "timer update": {
    breaks: /^schedule: .* timers/,
    seed: 204,
    edits: [{ file: "shared/engine/schedules/write.ts", from: "hashOf([schedule?.rule, ", to: "hashOf([!schedule, " }],
  },
  // Saving a task raises no event.
  "task outbox": {
    breaks: /^trigger: .* never fired/,
    seed: 35,
    edits: [{ file: "shared/engine/tasks/write.ts", from: "await raiseEvent(context, event, depth);", to: "{}" }],
  },
  // A run's end fires its triggers each time that it is announced.
  "event identity": {
    breaks: /^trigger: .* account/,
    seed: 34,
    edits: [
      {
        file: "shared/engine/firings/events.ts",
        from: "const identity = ",
        to: "const identity = context.random() + ",
      },
    ],
  },
  // Cards are picked as if all were free.
  "card owners": {
    breaks: /^one owner: .* card/,
    seed: 9,

    edits: [{ file: "shared/rules/scheduling/room.ts", from: "waiter.wishesIn ? cardsOf(occupants) : []", to: "[]" }],
  },
  // A reservation keeps all of its pools, even what it will not need.
  "gap filling": {
    breaks: /^idle/,
    seed: 296,
    needsCalm: true,
    edits: [
      {
        file: "shared/rules/scheduling/schedule.ts",
        from: "crossed.every((reservation) => isKept(snapshot, joined, reservation))",
        to: "crossed.length === 0",
      },
    ],
  },
  // Whoever frees a card or a limit dispatches only its own group.
  "shared pools": {
    breaks: /^idle/,
    seed: 296,
    needsCalm: true,
    edits: [{ file: "shared/engine/scheduling/release.ts", from: "[own, ...shared]", to: "[own]" }],
  },
  // Whatever fits starts.
  reservation: {
    breaks: /^slip/,
    seed: 512,
    needsCalm: true,
    edits: [
      {
        file: "shared/rules/scheduling/schedule.ts",
        from: "crossed.every((reservation) => isKept(snapshot, joined, reservation))",
        to: "true",
      },
    ],
  },
  // One victim is taken to be enough.
  "enough victims": {
    breaks: /^in vain/,
    seed: 424,
    needsCalm: true,
    edits: [
      {
        file: "shared/rules/scheduling/schedule.ts",
        from: "this.admit(waiter, staying, latest)",
        to: "staying.length < coming.length ? occupantOf(waiter, { slots: [] }, 0) : undefined",
      },
    ],
  },
  // A preemptible run gives way to anybody.
  "victim's rank": {
    breaks: /^preempted/,
    seed: 24,
    needsCalm: true,
    edits: [
      {
        file: "shared/rules/scheduling/victims.ts",
        from: "if (!yields) return false;",
        to: "if (!yields || waiter.id) return yields !== undefined;",
      },
    ],
  },
  // Runs take nothing from a cap.
  "GPU cap": {
    breaks: /^cap/,
    seed: 64,
    needsCalm: true,
    edits: [{ file: "shared/rules/scheduling/holders.ts", from: "gpus > 0 ? caps : []", to: "[]" }],
  },
  // What is due soon waits for the reconciler's pass.
  "due alarm": {
    breaks: /^late/,
    seed: 8,
    needsCalm: true,
    edits: [{ file: "shared/engine/runs/due.ts", from: "at > now && at <= now + ALARM_HORIZON", to: "false" }],
  },
  // The end of a run is not listed as unfinished.
  "unfinished list": {
    breaks: /^(never settles|trigger|sets|dependencies)/,
    seed: 12,

    edits: [{ file: "shared/rules/runs/transition.ts", from: " || hasJustEnded({ before, after })", to: "" }],
  },
  // Output is never seen.
  "last output": {
    breaks: /^early: .* stalled/,
    seed: 592,

    edits: [{ file: "shared/ports/batch/executor.ts", from: "events.at(-1)?.timestamp ?? 0", to: "0" }],
  },
  // An edit of a run also rewrites what its ended attempts ran.
  "kept record": {
    breaks: /^record: .* changed/,
    seed: 1,
    edits: [{ file: "shared/engine/runs/commit.ts", from: "keepRecord(current, draft);", to: ";" }],
  },
  // A run forgets that its folder has been set aside, so a retry loses its checkpoints.
  "fresh once": {
    breaks: /^outputs: .* set aside/,
    seed: 185,
    edits: [{ file: "shared/engine/jobs/submit.ts", from: "draft.freshened = freshened;", to: ";" }],
  },
  // An attempt does not keep the variables that it inherited.
  "kept variables": {
    breaks: /^record: .* got/,
    seed: 10,
    edits: [{ file: "shared/engine/jobs/submit.ts", from: "open.inherited ??= attempt.inherited;", to: "" }],
  },
};
