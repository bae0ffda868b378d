import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Runner, type RunnerOptions } from "../../local/batch/runner.ts";
import { parseGpus } from "../../local/gpus.ts";
import { createLogs } from "../../local/log-events.ts";
import { createGate, killJobs, recordingLog, temporaryFolder } from "../support/jobs.ts";

/** A runner on its own, with a plain and a multi-node job definition. */
export async function useRunner(gpus = "none", options: Partial<RunnerOptions> = {}) {
  const home = temporaryFolder();
  const { log, lines, until, wake } = recordingLog();
  const events: any[] = [];
  const emit = async ({ detail }) => {
    events.push(detail);
    wake();
  };
  const open = (list: string) => {
    const machine = { cpus: 4, memory: 8192, disk: 1024, gpus: parseGpus(list) };
    const opened = new Runner({ home, machine, log, emit, graceSeconds: 0.3, ...options });
    opened.adopt();
    return opened;
  };
  let runner = open(gpus);
  onTestFinished(async () => {
    runner.close();
    await killJobs(runner);
  });
  await runner.registerJobDefinition({ jobDefinitionName: "plain", type: "container", containerProperties: {} });
  await runner.registerJobDefinition({
    jobDefinitionName: "nodes",
    type: "multinode",
    nodeProperties: { numNodes: 2, mainNode: 0, nodeRangeProperties: [{ targetNodes: "0:", container: {} }] },
  });

  const describe = async (id) => (await runner.describeJobs({ jobs: [id] })).jobs?.[0] as any;
  const logs = createLogs((stream) => runner.logStream(stream));
  let submitted = 0;
  return {
    home,
    events,
    lines,
    until,
    describe,
    get runner() {
      return runner;
    },
    async submit(shell, { env = {}, gpus: count = 0, queue = "cpu", nodes = 0, ...request }: any = {}) {
      const containerOverrides = {
        command: Array.isArray(shell) ? shell : ["sh", "-c", shell],
        environment: Object.entries(env).map(([name, value]) => ({ name, value })),
        resourceRequirements: count ? [{ type: "GPU", value: String(count) }] : [],
      };
      const nodeOverrides = { numNodes: nodes, nodePropertyOverrides: [{ targetNodes: "0:", containerOverrides }] };
      const shape = nodes ? { jobDefinition: "nodes", nodeOverrides } : { jobDefinition: "plain", containerOverrides };
      const { jobId } = await runner.submitJob({
        jobName: `job-${++submitted}`,
        jobQueue: queue,
        ...shape,
        ...request,
      });
      return jobId as string;
    },
    ended: (id) => until(() => events.find((job) => job.jobId === id && job.stoppedAt)),
    async output(id, node = 0) {
      const page = await logs.getLogEvents({ logStreamName: `${id}/${node}`, startFromHead: true });
      return page.events?.map((event) => event.message);
    },
    gate() {
      const gate = createGate(temporaryFolder());
      onTestFinished(gate.close);
      return gate;
    },
    leaderOf: (id, node = 0) =>
      runner.hosts().find((host) => host.job.jobId === id && host.node === node)?.leader as any,
    read: (name) => readFileSync(join(home, name), "utf8"),
    append: (name, text) => appendFileSync(join(home, name), text),
    async restart(meanwhile?: () => unknown, list = gpus) {
      runner.close();
      await meanwhile?.();
      runner = open(list);
    },
  };
}
