/** A safeguard taken out of the source while it is bundled. The simulation has to notice each of them. */
export interface Mutant {
  /** The violation that has to be reported. */
  breaks: RegExp;
  edits: { file: string; from: string; to: string }[];
}

export const MUTANTS: Record<string, Mutant> = {
  // A dispatcher whose grant comes too late frees the holder, although another dispatcher has finished that grant.
  "ticket rule": {
    breaks: /^(one owner|no leaks)/,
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
    breaks: /^(one job per attempt|one owner|no leaks)/,
    edits: [
      {
        file: "shared/ports/batch/executor.ts",
        from: "await this.services.batch.listJobs({ jobQueue, filters })",
        to: "{}",
      },
    ],
  },
};
