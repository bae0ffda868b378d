// Runs before each test file. A hook in a helper would be registered only for the first file of a worker.
import { afterAll } from "vitest";
import { removeFileFolders } from "./file-folder.ts";

afterAll(removeFileFolders);
