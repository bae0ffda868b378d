import { describe } from "vitest";
import { useBuilds } from "./setting.ts";
import { cliSuite } from "./suites/cli.ts";
import { clientSuite } from "./suites/client.ts";
import { commandsSuite } from "./suites/commands.ts";
import { schemasSuite } from "./suites/schemas.ts";
import { stackSuite } from "./suites/stack.ts";
import { typesSuite } from "./suites/types.ts";
import { upgradeSuite } from "./suites/upgrade.ts";

// The suites are in one test file so that the release is built once.
const setting = useBuilds();

describe("the released CLI, with today's scheduler", () => cliSuite(setting));
describe("the released client, with today's scheduler", () => clientSuite(setting));
describe("today's CLI", () => commandsSuite(setting));
describe("today's schemas", () => schemasSuite(setting));
describe("today's exports", () => typesSuite(setting));
describe("today's stack", () => stackSuite(setting));
describe("a home folder of the release", () => upgradeSuite(setting));
