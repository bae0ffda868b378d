import { defineConfig } from "vitest/config";

/** `npm run test:slow` runs these, which keeps `npm test` under three minutes. Each gets a process of its own. */
const SLOW = [
  // These start whole schedulers by the dozen, or synthesise stacks.
  "test/local/serve.test.ts",
  "test/shared/engine/peers/peers.test.ts",
  "test/cli/peers.test.ts",
  "test/aws-path/stack.test.ts",
  "test/examples/schedules.test.ts",
  "test/bench/shares.test.ts",
  // `npm run simulate` runs the same seeds, and more.
  "test/simulation/simulation.test.ts",
];

/** It replaces a module, so it gets a process of its own. */
const ISOLATED = ["test/shared/rules/spec/overrides.test.ts"];

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: "slow", include: SLOW } },
      { extends: true, test: { name: "isolated", include: ISOLATED } },
      // Importing the product costs as much as testing it, so a worker does that once for all of its files.
      {
        extends: true,
        test: {
          name: "shared",
          include: ["test/**/*.test.ts"],
          exclude: [...SLOW, ...ISOLATED],
          isolate: false,
          setupFiles: ["test/support/shared-worker.ts"],
        },
      },
    ],
    setupFiles: ["test/support/after-file.ts", "test/support/midnight.ts"],
    // Most tests wait for processes and timers, so even two cores keep three workers busy.
    maxWorkers: 3,
    testTimeout: 30_000,
    hookTimeout: 60_000,
    env: {
      AWS_EC2_METADATA_DISABLED: "true",
      AWS_ACCESS_KEY_ID: "dummy",
      AWS_SECRET_ACCESS_KEY: "dummy",
      AWS_REGION: "us-east-1",
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: "true",
      CDK_DISABLE_CLI_TELEMETRY: "true",
    },
  },
});
