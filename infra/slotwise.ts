import { Duration, Stack } from "aws-cdk-lib";
import type { CfnComputeEnvironment, CfnJobQueue } from "aws-cdk-lib/aws-batch";
import type { IAlarm } from "aws-cdk-lib/aws-cloudwatch";
import type { IManagedPolicy, IRole } from "aws-cdk-lib/aws-iam";
import type { FunctionOptions, IFunction } from "aws-cdk-lib/aws-lambda";
import { SqsDestination } from "aws-cdk-lib/aws-lambda-destinations";
import { Bucket, type IBucket } from "aws-cdk-lib/aws-s3";
import type { ITopic } from "aws-cdk-lib/aws-sns";
import type { IQueue } from "aws-cdk-lib/aws-sqs";
import { DefinitionBody, type IStateMachine, StateMachine } from "aws-cdk-lib/aws-stepfunctions";
import { Construct } from "constructs";
import { acknowledge } from "./acknowledge.ts";
import { planCapacity } from "./capacity.ts";
import { Compute } from "./compute.ts";
import { type JobAccessConfig, readConfig } from "./config.ts";
import { Declared, declarationsOf } from "./declarations.ts";
import { customerKey, keyUse } from "./encryption.ts";
import { addOwnRules, addTriggerRules, subscribeToReports } from "./event-rules.ts";
import { type FunctionName, Handler } from "./functions.ts";
import { grantDuties } from "./grants.ts";
import { Hooks } from "./hooks.ts";
import { Api } from "./http-api.ts";
import { JobRoles } from "./job-roles.ts";
import { Messaging } from "./messaging.ts";
import { Monitoring } from "./monitoring.ts";
import { connectMounts } from "./mounts.ts";
import { Names } from "./names.ts";
import { Network } from "./network.ts";
import { OutputFiles } from "./output-files.ts";
import { Partners, peerReachOf } from "./peers.ts";
import type { JobAccessProps, SlotwiseProps } from "./props.ts";
import { gpuClassesOf } from "./regions.ts";
import { connectResolvers, resolverCallers } from "./resolvers.ts";
import { runWorkflow } from "./run-workflow.ts";
import { settingsOf } from "./settings.ts";
import { logRetention, Storage } from "./storage.ts";
import { TeamPolicies } from "./team-policies.ts";

/** A whole Slotwise deployment. With no props, nothing in it bills by the hour while idle. */
export class Slotwise extends Construct {
  /** What `SLOTWISE_URL` and `--url` take. */
  readonly apiUrl: string;
  readonly stateMachine: IStateMachine;
  /** What jobs act as. Grant it whatever else they need. */
  readonly jobRole: IRole;
  /** What pulls a job's image and reads its secrets. */
  readonly executionRole: IRole;
  /** The roles of each group in `groupRoles`, which its jobs get in place of those two. */
  readonly groupRoles: Record<string, { readonly jobRole: IRole; readonly executionRole: IRole }>;
  /** What the hosts act as. Jobs can reach it too. */
  readonly hostRole: IRole;
  /** By the class's name, such as `a10g`, or `a10g-spot` for Spot. */
  readonly computeEnvironments: Record<string, CfnComputeEnvironment>;
  /** By the same names as `computeEnvironments`. */
  readonly jobQueues: Record<string, CfnJobQueue>;
  /** Whether the data is protected from deletion. */
  readonly deletionProtection: boolean;
  /** Holds `outputs/`, `uploads/` and `logs/`. */
  readonly bucket: IBucket;
  /** The id of the EFS file system that holds the output folders, with `outputFileSystem`. */
  readonly outputFileSystemId?: string;
  /** Gets the notifications. */
  readonly topic: ITopic;
  /** Firings that could not be delivered or handled. */
  readonly deadLetterQueue: IQueue;
  /** For teammates who submit and manage runs, also in the Step Functions console, where no role of theirs applies. */
  readonly userPolicy: IManagedPolicy;
  /** The same without the console, so that their role as a user decides what they may do. */
  readonly memberPolicy: IManagedPolicy;
  /** For teammates who only look. */
  readonly readOnlyPolicy: IManagedPolicy;
  /** By the names in `partners`: the role that each assumes. */
  readonly partnerRoles: Record<string, IRole>;
  /** They notify `topic`. There are none without `monitoring`. */
  readonly alarms: IAlarm[] = [];
  /** The CloudWatch dashboard's name, with `monitoring`. */
  readonly dashboardName?: string;

  constructor(scope: Construct, id: string, props: SlotwiseProps = {}) {
    super(scope, id);
    const config = readConfig(props);
    const capacities = planCapacity(config, gpuClassesOf(this, config), Stack.of(this).region);
    const names = new Names(this);
    const retention = logRetention(config.retentionDays);

    const key = customerKey(this, props.kmsKey);
    const storage = new Storage(this, "Storage", config, key);
    const network = new Network(this, "Network", config);
    const compute = new Compute(this, "Compute", { config, names, network, capacities });
    const declarations = declarationsOf(config, compute.classes);
    const messaging = new Messaging(this, "Messaging", names, config.notifyEmail);
    const buckets = bucketsOf(this, "Bucket", config, props);
    const shared = new JobRoles(this, "Roles", { ...config, names, storage, buckets });
    const groups = Object.fromEntries(
      Object.entries(config.groupRoles).map(([group, access]) => {
        const own = bucketsOf(this, `Group-${group}-Bucket`, access, props.groupRoles?.[group]);
        return [group, new JobRoles(this, `Group-${group}-Roles`, { ...access, names, storage, buckets: own })];
      }),
    );

    const jobRoles = [shared, ...Object.values(groups)].map(({ job }) => job);
    const outputFiles = config.outputFileSystem
      ? new OutputFiles(this, "OutputFiles", { config, names, network, retention, key, jobRoles })
      : undefined;
    const folders = {
      outputs: outputFiles?.outputs,
      mounts: connectMounts(this, config, { names, network, jobRoles }),
    };

    const roles = { shared, groups };
    const admins = [...config.admins, ...resolverCallers(this, props.resolvers ?? {})];
    const partners = new Partners(this, "Partners", config.partners);
    const callers = { admins, partners: Object.values(partners.roles).map(({ roleArn }) => roleArn) };
    const settings = settingsOf({ ...callers, config, names, storage, network, compute, messaging, roles, ...folders });
    const hooks = new Hooks(this, "Hooks", { names, retention }, storage);
    for (const use of keyUse(this, key, "dynamodb")) hooks.role.addToPrincipalPolicy(use);
    const environment = {
      ...hooks.store(settings),
      ...(!config.monitoring && { POWERTOOLS_METRICS_DISABLED: "true" }),
    };
    const defaults = { names, retention, environment };
    const functions = new Map<FunctionName, IFunction>();
    const peers = peerReachOf(config, names);
    const reach = { names, settings, storage, buckets, peers, resolverArns: Object.values(config.resolvers) };
    const lambda = (name: FunctionName, seconds: number, options?: FunctionOptions): IFunction => {
      const handler = new Handler(this, name, defaults, seconds, options);
      grantDuties(name, handler.role, reach);
      for (const use of keyUse(this, key, "dynamodb", "s3", "logs")) handler.role.addToPrincipalPolicy(use);
      functions.set(name, handler.function);
      return handler.function;
    };

    const resolving = settings.resolverTimeoutSeconds + 30;
    const resolver = lambda("resolver", resolving, { onFailure: new SqsDestination(messaging.deadLetters) });
    const reconciler = lambda("reconciler", 300, { retryAttempts: 0, maxEventAge: Duration.minutes(5) });
    addOwnRules(this, names, lambda("job-events", 60), reconciler);
    subscribeToReports(this, storage.jobLogs, lambda("reports", 60));

    this.stateMachine = new StateMachine(this, "StateMachine", {
      stateMachineName: names.stateMachine,
      definitionBody: DefinitionBody.fromChainable(runWorkflow(this, lambda("run-step", resolving))),
    });
    acknowledge(this.stateMachine, {
      SF1: "A standard workflow keeps its full history for 90 days, and the table keeps the run's.",
      SF2: "A trace cannot follow a run across waits that last for days.",
      IAM5: "It may invoke any version of the one run-step function.",
    });

    const api = new Api(this, "Api", names, lambda("api", resolving), retention);
    connectResolvers(this, props.resolvers ?? {}, api);
    partners.grantRoutes(api);
    // run-step outlives the state machine, which needs it. It acts only for executions, so it stops when they do.
    const starters = [...functions].flatMap(([name, fn]) => (name === "run-step" ? [] : (fn.node.defaultChild ?? [])));
    hooks.stopOnDelete(this.stateMachine, starters);
    const policies = new TeamPolicies(this, "Policies", names, api, storage.bucket);

    this.apiUrl = api.url;
    this.jobRole = shared.job;
    this.executionRole = shared.execution;
    this.groupRoles = Object.fromEntries(
      Object.entries(groups).map(([group, own]) => [group, { jobRole: own.job, executionRole: own.execution }]),
    );
    this.hostRole = compute.instanceRole;
    this.computeEnvironments = compute.environments;
    this.jobQueues = compute.queues;
    this.deletionProtection = config.deletionProtection;
    this.bucket = storage.bucket;
    this.outputFileSystemId = outputFiles?.outputs.efs?.fileSystemId;
    this.topic = messaging.topic;
    this.deadLetterQueue = messaging.deadLetters;
    this.userPolicy = policies.user;
    this.memberPolicy = policies.member;
    this.readOnlyPolicy = policies.readOnly;
    this.partnerRoles = partners.roles;

    if (config.monitoring) {
      const { stateMachine, deadLetterQueue: deadLetters } = this;
      const watched = { names, functions, stateMachine, deadLetters, apiId: api.id };
      const after = this.node.children;
      const monitoring = new Monitoring(this, "Monitoring", { ...watched, messaging, reconciler, after });
      this.alarms = monitoring.alarms;
      this.dashboardName = monitoring.dashboardName;
    }

    if (declarations) {
      addTriggerRules(this, declarations, resolver, messaging.deadLetters);
      const handler = lambda("declarations", 300);
      // A declared schedule may fire at once, so all the rest must be there first.
      const rest = this.node.children;
      new Declared(this, "Declared", declarations, handler, retention).node.addDependency(...rest);
    }
  }
}

/** A bucket that was given itself keeps its encryption key, which a name would lose. */
function bucketsOf(scope: Construct, id: string, { buckets }: JobAccessConfig, given?: JobAccessProps): IBucket[] {
  return buckets.map((name, index) => {
    const bucket = given?.buckets?.[index];
    return typeof bucket === "object" ? bucket : Bucket.fromBucketName(scope, `${id}${index}`, name);
  });
}
