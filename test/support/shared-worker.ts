// Runs before each test file that shares its process, and so its modules and globals, with the files after it.
import { afterAll, vi } from "vitest";

vi.mock = vi.doMock = () => {
  throw new Error("A mocked module would reach other test files. Add this file to ISOLATED in vitest.config.ts.");
};

afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});
