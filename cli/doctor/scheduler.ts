import { join } from "node:path";
import { SlotwiseError } from "../../client/errors.ts";
import type { Client } from "../../client/index.ts";
import type { Finding, HealthView } from "../../shared/contract/api/health-routes.ts";
import { messageOf } from "../../shared/contract/errors.ts";
import { ok, problem, type Result, unknown } from "../../shared/rules/finding.ts";
import { explanationOf } from "../exit.ts";
import { invocation } from "../invocation.ts";

const LOCAL_CHECKS = ["jobs", "groups", "firings"];
const AWS_CHECKS = ["quotas", "queues", "dead-letters", ...LOCAL_CHECKS];

/** The scheduler's own findings, after one on reaching it. If it cannot be asked, each of its checks says so. */
export async function askScheduler(client: Client, home: string): Promise<HealthView> {
  const { local, hasToken } = client.transport;
  try {
    const { findings, gpus } = await client.call("getHealth");
    const credentials = local ? [] : [{ check: "credentials", ...ok("The API accepts them.") }];
    return { gpus, findings: [...credentials, { check: "scheduler", ...ok("It answers.") }, ...findings] };
  } catch (error) {
    const cause = local ? { check: "scheduler", ...localTrouble(error, home) } : remoteTrouble(error, hasToken);
    const skipped = [...(local ? [] : ["credentials", "scheduler"]), ...(local || hasToken ? LOCAL_CHECKS : AWS_CHECKS)]
      .filter((check) => check !== cause.check)
      .map((check) => ({ check, ...unknown("Not checked.", `Mend "${cause.check}" first.`) }));
    return { gpus: null, findings: [cause, ...skipped] };
  }
}

function localTrouble(error: unknown, home: string): Result {
  const summary = firstLine(error);
  const log = join(home, "serve.log");
  if (statusOf(error) === 404) return problem("It is of an older release.", "Restart it; its jobs keep running.");
  if (statusOf(error) === 401 && invocation().tokenSource) return problem(summary, newToken());
  if (summary.startsWith("no scheduler")) {
    return problem(summary, `\`slotwise serve --detach\` starts one. If one has died, ${log} may say why.`);
  }
  return problem(summary, `Read ${log}, and restart the scheduler; its jobs keep running.`);
}

function remoteTrouble(error: unknown, isLocalMode = false): Finding {
  const summary = firstLine(error);
  const status = statusOf(error);
  const credentials = (mend: string): Finding => ({ check: "credentials", ...problem(summary, mend) });
  const scheduler = (mend: string): Finding => ({ check: "scheduler", ...problem(summary, mend) });
  const signIn = "Set AWS_PROFILE, or sign in with `aws sso login`.";
  if (summary.startsWith("no AWS credentials")) return credentials(signIn);
  if (/^cannot reach .*\bssh\b/.test(summary)) {
    return scheduler(messageOf(error).split("\n").slice(1).at(-1) ?? "Install OpenSSH's client.");
  }
  if (summary.includes("certificate is not trusted"))
    return scheduler("Get its certificate from its admin, and give that to `slotwise context add --ca-file`.");
  if (summary.includes("its certificate")) return scheduler("Check the URL and the clock here, or tell its admin.");
  if (summary.startsWith("cannot sign in")) return credentials("Set that variable, or correct the URL.");
  if (status === 401) return credentials(newToken());
  if (status === 403 && isLocalMode) return credentials("Ask an admin for that role.");
  if (status === 403) {
    if (/signature (expired|not yet current)/i.test(summary)) return credentials("Set this machine's clock.");
    if (/security token|signature/i.test(summary)) return credentials(signIn);
    return credentials(
      "`aws sts get-caller-identity` shows who you are. That role needs the stack's UserPolicyArn or ReadOnlyPolicyArn.",
    );
  }
  if (status !== undefined && status >= 500) {
    return scheduler(isLocalMode ? "Read serve.log in its home folder." : "Read the api Lambda's log in CloudWatch.");
  }
  if (status === 429) return scheduler("Try again in a minute.");
  if (isLocalMode) return scheduler("Check that `slotwise serve` runs there, of this release and on the URL's port.");
  const update = status === 404 ? " If it is, deploy this release with `npx cdk deploy`." : "";
  return scheduler(`Check that the URL is the stack's ApiUrl output.${update}`);
}

function newToken(): string {
  const source = invocation().tokenSource ?? "SLOTWISE_TOKEN";
  return `Put a valid token in ${source}. An admin makes one with \`slotwise user rotate NAME\`.`;
}

/** The client's later lines give advice, which a finding has its own place for. */
function firstLine(error: unknown): string {
  return explanationOf(error).split("\n", 1).join();
}

function statusOf(error: unknown): number | undefined {
  return error instanceof SlotwiseError ? error.status : undefined;
}
