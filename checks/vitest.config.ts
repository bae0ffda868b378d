import { defineConfig } from "vitest/config";
import quick from "../vitest.config.ts";

export default defineConfig({
  test: {
    include: ["checks/**/*.check.ts"],
    env: quick.test?.env,
    setupFiles: quick.test?.setupFiles,
    reporters: "verbose",
    // Memory and time are measured, so one thing runs at a time.
    fileParallelism: false,
    // The scenarios between peers mostly wait, so they all run at once.
    maxConcurrency: 20,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
