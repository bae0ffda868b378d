#!/usr/bin/env node
import { EXIT } from "./exit.ts";
import { processSurroundings } from "./invocation.ts";
import { runCli } from "./program.ts";

const args = process.argv.slice(2);

process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The scheduler has work to do whether or not anybody reads what it prints.
  if (args[0] === "serve") return;
  // A reader such as `head` has seen enough. A command that waits has not seen its runs succeed, though.
  if (error.code === "EPIPE") process.exit(process.exitCode ?? (args.includes("--wait") ? EXIT.failed : EXIT.done));
  process.stderr.write(`error: cannot write the result: ${error.message}\n`);
  process.exit(EXIT.failed);
});

const status = await runCli(args, processSurroundings());
if (status !== EXIT.done) process.exitCode = status;
