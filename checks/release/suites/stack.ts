import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import type { SlotwiseStackProps } from "slotwise/cdk";
import { expect, it, vi } from "vitest";
import type { Build } from "../build.ts";
import { type Template, templateBreaks } from "../compare/template.ts";
import type { Setting } from "../setting.ts";

const DEPLOYMENTS: Record<string, SlotwiseStackProps> = {
  "no settings": {},
  "no settings, in a Region that gains a class": { env: { region: "eu-central-1" } },
  "many settings": {
    env: { account: "111111111111", region: "us-east-1" },
    slotwise: {
      natGateways: 1,
      gpuClasses: { t4: { spot: false }, a100: { maxvCpus: 192 }, own: { instanceFamilies: ["g5"] } },
      buckets: ["datasets"],
      secrets: ["ssm:/slotwise/*"],
      notifyEmail: "team@example.com",
      retentionDays: 30,
      groups: { train: { parallel: 2 } },
      tasks: { hello: { command: ["true"] } },
      schedules: { nightly: { cron: "0 4 * * *", task: "hello" } },
    },
  },
  "a user's VPC, and data that goes with the stack": {
    slotwise: { vpcId: "vpc-0123456789abcdef0", subnetIds: ["subnet-0123456789abcdef0"], retainData: false },
  },
};

export function stackSuite({ released, today, scratch }: Setting): void {
  /** In this process, with no CDK CLI, so nothing is looked up or reported. */
  function synthesise(build: Build, props: SlotwiseStackProps, tags: Record<string, string> = {}): Template {
    const { App, Tags } = build.load<typeof import("aws-cdk-lib")>("aws-cdk-lib");
    const { SlotwiseStack } = build.load<typeof import("slotwise/cdk")>("slotwise/cdk");
    // Each build's own feature flags, since one can rename a resource.
    const { context } = build.json<{ context: object }>("cdk.json");
    const app = new App({ outdir: mkdtempSync(join(scratch, "cdk-")), context, analyticsReporting: false });
    for (const [key, value] of Object.entries(tags)) Tags.of(app).add(key, value);
    const { artifactId } = new SlotwiseStack(app, "Slotwise", props);
    return app.synth().getStackArtifact(artifactId).template;
  }

  it.each(Object.entries(DEPLOYMENTS))("replaces nothing that holds state, with %s", (_, props) => {
    // Validation takes seconds, and `npm test` does it.
    vi.stubEnv("CDK_VALIDATION", "false");
    const was = synthesise(released, props);
    expect(Object.values(was.Resources).map(({ Type }) => Type)).toContain("AWS::DynamoDB::Table");
    expect(templateBreaks(was, synthesise(today, props))).toEqual([]);
  });

  it("replaces nothing when zones, tags, keys, roles and protection are added", () => {
    vi.stubEnv("CDK_VALIDATION", "false");
    const props = DEPLOYMENTS["many settings"];
    const kmsKey = "arn:aws:kms:us-east-1:111111111111:key/0a1b2c3d";
    const more = { zones: 6, costTags: { a: "b" }, kmsKey, diskKmsKey: kmsKey, deletionProtection: true };
    const slotwise = { ...props.slotwise, ...more, groupRoles: { train: {} }, hostRefresh: "1" };
    const is = synthesise(today, { ...props, slotwise }, { team: "ml" });
    expect(templateBreaks(synthesise(released, props), is)).toEqual([]);
  });

  it("keeps the queues of an app that had tags, given those as queueTags", () => {
    vi.stubEnv("CDK_VALIDATION", "false");
    const was = synthesise(released, {}, { team: "ml" });
    const is = synthesise(today, { slotwise: { queueTags: { team: "ml" } } }, { team: "vision", added: "later" });
    expect(templateBreaks(was, is)).toEqual([]);
  });
}
