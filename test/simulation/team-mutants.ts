import type { Mutant } from "./mutants.ts";

const BILL = "shared/engine/money/bill.ts";
const BOOKS = "shared/rules/money/books.ts";
const ENFORCE = "shared/engine/money/enforce.ts";
const FAIR_SHARE = "shared/rules/scheduling/fair-share.ts";

const SEEN = { file: "shared/rules/jobs/observe.ts", from: 'phase === "running" || ending' };

/** A job without deadlines is never taken to have started, so no budget counts it. */
const UNSEEN_START = {
  ...SEEN,
  to: `(${SEEN.from}) && (run.given.timeout ?? run.given.maxWait ?? run.given.stallTimeout)`,
};

/** Those of people and money, for which only the seeds with a team are tried. */
export const TEAM_MUTANTS: Record<string, Mutant> = {
  // A batch that is posted again after a crash is added again.
  "batch number": {
    breaks: /^charged too much/,
    seed: 20,
    edits: [{ file: BILL, from: "sum && sum.batch >= batch ?", to: "false ?" }],
  },
  // A charge that is stored again is billed again.
  "billed list": {
    breaks: /^charged too much/,
    seed: 20,
    edits: [{ file: BILL, from: "await notBilled(context, waiting)", to: "waiting" }],
  },
  // A crash between the books and the sums loses the batch.
  "sums first": {
    breaks: /^charged too little/,
    seed: 50,
    edits: [
      {
        file: BILL,
        from: "await pMap(sumByDay(posted)",
        to: "await charges.deleteMany(ports, posted.map(({ id }) => unbilledKey(id))); await pMap(sumByDay(posted)",
      },
    ],
  },
  // The reconciler frees the slot of an attempt whose writer died before charging it.
  "charge before release": {
    breaks: /^charged too little/,
    seed: 21,
    edits: [
      {
        file: "shared/engine/scheduling/sync-holders.ts",
        from: "await chargeTickets(context, runs, [...over.values()]);",
        to: "",
      },
    ],
  },
  // A job is charged today's price.
  "stored rate": {
    breaks: /^charged too .* usd/,
    seed: 36,
    edits: [
      { file: "shared/rules/money/charge.ts", from: "job.rates ?? todaysRates", to: "todaysRates" },
      { file: "shared/engine/money/charges.ts", from: "areRated ?", to: "false ?" },
    ],
  },
  // A report leaves out what runs.
  "running jobs in a report": {
    breaks: /^charged too little/,
    seed: 35,
    edits: [
      { file: "shared/usecases/money/report.ts", from: "openCharges(context, running)", to: "openCharges(context)" },
    ],
  },
  // A job is free if the event of its start is lost.
  "start in hindsight": {
    breaks: /^charged too little: nothing/,
    seed: 5,
    edits: [{ ...SEEN, to: 'phase === "running"' }],
  },
  // Running jobs never count against a budget.
  accrual: {
    breaks: /^budget: .* granted with/,
    seed: 60,
    edits: [{ file: BOOKS, from: "stintsOf(unbilled.filter((charge) => covers(budget, charge)))", to: "[]" }],
  },
  // A dispatcher sees ended attempts only once they are billed.
  "unbilled charges": {
    breaks: /^budget: .* granted with/,
    seed: 11,
    edits: [{ file: "shared/engine/money/accounts.ts", from: "entered(stored, fresh,", to: "entered(stored, []," }],
  },
  "bound on grants": { breaks: /^budget: .* granted over a minute/, seed: 376, needsCalm: true, edits: [UNSEEN_START] },
  "bound on stops": { breaks: /^budget: .* still runs/, seed: 56, needsCalm: true, edits: [UNSEEN_START] },
  // `stop` is taken for `wait`.
  "budget's stop": {
    breaks: /^budget: a pass left/,
    seed: 15,
    edits: [{ file: ENFORCE, from: "holders.filter(stopperOf)", to: "[]" }],
  },
  // `wait` is taken for `stop`.
  "budget's wait": {
    breaks: /^budget: .* without cause/,
    seed: 5,
    edits: [{ file: ENFORCE, from: ' && balance.budget.then === "stop")', to: ")" }],
  },
  // What a budget has used is carried into its next period.
  "new period": {
    breaks: /^(idle|announcement: .* early)/,
    seed: 21,
    edits: [{ file: BOOKS, from: "since === known.since ? known :", to: "true ? known :" }],
  },
  // The runs that a removed budget held wait for the next pass.
  "resuming at once": {
    breaks: /^idle/,
    seed: 56,
    needsCalm: true,
    edits: [
      {
        file: "shared/usecases/money/budget.ts",
        from: "  });\n  await dispatchGroups(context, await groupNames(context));",
        to: "});",
      },
    ],
  },
  // A spent budget holds everybody's runs.
  "budget's scope": {
    breaks: /^idle/,
    seed: 80,
    needsCalm: true,
    edits: [{ file: "shared/rules/money/budget.ts", from: " && covers(each.budget, payer)", to: "" }],
  },
  "announced list": {
    breaks: /^announcement: .* twice/,
    seed: 5,
    edits: [{ file: ENFORCE, from: "return withAnnounced(books, balances);", to: "return books;" }],
  },
  "announcement of 80%": {
    breaks: /^announcement: .* never/,
    seed: 56,
    needsCalm: true,
    edits: [{ file: "shared/rules/money/budget.ts", from: "[80, 100]", to: "[100]" }],
  },
  "announcement's threshold": {
    breaks: /^announcement: .* early/,
    seed: 6,
    edits: [{ file: "shared/rules/money/budget.ts", from: "percent) / 100", to: "percent) / 120" }],
  },
  "user's cap": {
    breaks: /^user's cap/,
    seed: 30,
    edits: [{ file: "shared/engine/scheduling/survey.ts", from: "if (gpus > 0) waiter.units[own] = gpus;", to: "" }],
  },
  // Everybody has a share of 1.
  shares: {
    breaks: /^fair share/,
    seed: 56,
    needsCalm: true,
    edits: [{ file: FAIR_SHARE, from: " / (shares.get(turn) ?? 1)", to: "" }],
  },
  // Only what has ended counts.
  "held GPUs": {
    breaks: /^fair share/,
    seed: 320,
    needsCalm: true,
    edits: [{ file: FAIR_SHARE, from: "Math.max(gpusHeld(job), LEAST_GPUS) * usualSeconds", to: "0" }],
  },
  // A user whose runs are not on the queue's first page is not found.
  roster: {
    breaks: /^(fair share|order|idle)/,
    seed: 80,
    needsCalm: true,
    edits: [{ file: "shared/engine/scheduling/queue.ts", from: "await enrol(ports, entries);", to: "" }],
  },
  // A start is promised although another user may go first.
  "doubt about rivals": {
    breaks: /^slip/,
    seed: 56,
    needsCalm: true,
    edits: [{ file: "shared/rules/scheduling/schedule.ts", from: " && !this.mayBeOvertaken(waiter)", to: "" }],
  },
  // A member's selection reaches everybody's runs.
  "selection's owner": {
    breaks: /^(cancel|hold|rerun): .* unasked/,
    seed: 85,
    edits: [{ file: "shared/engine/changes/work.ts", from: "if (!mayChange(principal, run))", to: "if (false)" }],
  },
  // A requeue reaches every run.
  "requeue's aim": {
    breaks: /^requeue/,
    seed: 16,
    edits: [
      {
        file: "shared/usecases/change.ts",
        from: 'if (kind === "clean") {',
        to: 'if (kind === "requeue") Object.assign(selection, { ids: undefined, status: ["live"] }); if (kind === "clean") {',
      },
    ],
  },
  // Any user may call any route.
  permission: {
    breaks: /^role/,
    seed: 56,
    edits: [{ file: "functions/api/request.ts", from: "requireRole(principal, route.permission);", to: "" }],
  },
  // A change draws its number before its caller's rights are checked.
  "refusal first": {
    breaks: /^refusal/,
    seed: 1,
    edits: [
      {
        file: "shared/engine/changes/apply.ts",
        from: "if (!isRepeat) await requireRights",
        to: 'await drawNumber(context, "changes"); if (!isRepeat) await requireRights',
      },
    ],
  },
  // A named user's runs go into the common turn.
  "named owner": {
    breaks: /^owner/,
    seed: 1,
    edits: [{ file: "shared/engine/runs/submit.ts", from: "user, isNamed, origin", to: "user, origin" }],
  },
};
