/** The stated limits on input. `docs/limits.md` lists them for users. */
export const bounds = {
  bodyBytes: 1024 * 1024,
  /** A spec is stored in one table item of at most 400 KB, beside a few other fields. */
  specBytes: 300 * 1024,
  /** What one run keeps of a spec: its item also has to hold its attempts. */
  runSpecBytes: 96 * 1024,
  nesting: 16,
  /** In one list or map, other than free-form ones. */
  entries: 10_000,
  /** The entries of a pipeline's maps, such as `env`, times the steps and parties that each get a copy. */
  inheritedEntries: 1_000_000,
  runsPerSubmission: 10_000,
  steps: 2_000,
  parents: 2_000,
  /** Runs times their parents, in one submission. */
  dependencies: 100_000,
  conditionCharacters: 1_000,
  /** Different `{{steps.…}}` values. Each attempt keeps them. */
  inputsPerStep: 100,
  /** Also what `parallel: 0` stands for. */
  holders: 1_000,
  workers: 64,
  nodes: 64,
  retries: 100,
  limitsPerRun: 8,
  groupsPerCap: 100,
  /** Batch's time between SIGTERM and SIGKILL, which no request can change. */
  batchGraceSeconds: 30,
  /** On AWS, where a job's output reaches its log some seconds late. */
  shortestStallSeconds: 60,
  tags: 32,
  labelCharacters: 256,
  /** ECS refuses a command and environment longer than this, as JSON. */
  overrideCharacters: 8_192,
  /** What the submitter's folder and variables may add to that, where jobs are host processes. */
  callerCharacters: 65_536,
  /** An execution lives for a year at most. */
  durationSeconds: 365 * 86_400,
  idsPerChange: 10_000,
  pageSize: 1_000,
  uploadBytes: 512 * 1024 * 1024,
  /** Files, folders and links in one archive. */
  uploadEntries: 100_000,
  mountsPerRun: 8,
  /** Every dispatch reads the users' shares, the budgets and the prices, as one item. */
  users: 1_000,
  /** Every request reads their names, roles and patterns as another. */
  usersBytes: 300 * 1024,
  patternsPerUser: 8,
  auditDays: 400,
  budgets: 250,
  gpuPrices: 100,
  peers: 50,
  tasksPerPeer: 100,
  /** Live ones, of a user with the role peer. */
  hostedRunsPerPeer: 500,
  /** After a hosted run is cleaned, for which its initiator can still learn how it ended. */
  hostedEndingDays: 30,
  jobsPerPull: 100,
  longestLeaseSeconds: 600,
  stintsPerHostedRun: 100,
  /** Each may keep a lease at its peers while it waits. */
  federatedRunsPerSubmission: 200,
  /** Of one report. Docker cuts a longer line into pieces. */
  reportBytes: 16 * 1024,
  /** A run's results are kept on its item. */
  resultNames: 64,
  resultNameBytes: 128,
  resultTextBytes: 1_024,
  resultTextsBytes: 8 * 1024,
  /** A series is rewritten at each delivery, so its size is what a report costs. */
  seriesPoints: 500,
  seriesPerPage: 100,
  /** In one report, which has to fit the 6 MB that a Lambda may return. */
  usageRows: 10_000,
  /** Of an output file, in one answer. As base64 it has to fit the 6 MB that a Lambda may return. */
  outputPieceBytes: 4 * 1024 * 1024,
} as const;
