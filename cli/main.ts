#!/usr/bin/env node
import { EXIT } from "./exit.ts";
import { processSurroundings } from "./invocation.ts";
import { runCli } from "./program.ts";

const args = process.argv.slice(2);

process.stderr.on("error", () => {});
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  // The scheduler has work to do whether or not anybody reads what it prints.
  if (args[0] === "serve") return;
  if (error.code !== "EPIPE") {
    process.stderr.write(`error: cannot write the result: ${error.message}\n`);
    process.exit(EXIT.failed);
  }
  // A reader such as `head` has seen enough. A command that is ending anyway gets to set its status first,
  // and `run --wait` has not seen its run succeed.
  setImmediate(() => process.exit(process.exitCode ?? (args.includes("--wait") ? EXIT.failed : EXIT.done)));
});

const status = await runCli(args, processSurroundings());
process.exitCode ||= status;
