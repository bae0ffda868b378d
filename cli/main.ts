#!/usr/bin/env node
import { quote, Refusal } from "../shared/contract/errors.ts";
import { EXIT, reportError } from "./exit.ts";
import { processSurroundings } from "./invocation.ts";
import { isGarbled } from "./process-text.ts";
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

const garbled = args.find((arg) => isGarbled(arg, "cmdline"));
// What follows "=" may be a secret.
const shown = quote(garbled?.replace(/=.*/s, "=…"));
const status =
  garbled === undefined
    ? await runCli(args, processSurroundings())
    : reportError(new Refusal(`the argument ${shown} is not valid UTF-8. If it names a file or folder, rename that.`));
process.exitCode ||= status;
