import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { Refusal } from "../shared/contract/errors.ts";
import { TOKEN } from "../shared/contract/token.ts";
import { EXIT, reportError } from "./exit.ts";
import { examples } from "./help.ts";
import { type Invocation, invoke, type Surroundings } from "./invocation.ts";
import { safeLines } from "./text.ts";

/** Each verb is `commands/VERB.ts`. Help lists them in this order. */
const SECTIONS = {
  "Runs:": ["run", "status", "show", "results", "why", "logs", "get", "wait", "ui"],
  "Changing runs:": ["hold", "release", "cancel", "requeue", "rerun", "edit", "clean"],
  "Queues:": ["group", "limit", "gpus", "env"],
  "Schedules:": ["task", "schedule", "apply"],
  "People and money:": ["whoami", "user", "audit", "usage", "budget", "policy"],
  "Other schedulers:": ["peer"],
  "Upkeep:": ["context", "doctor", "backup", "restore", "completion"],
  "The local scheduler:": ["serve", "stop"],
};

const LOCAL_ONLY = SECTIONS["The local scheduler:"];

const TOKEN_AS_ARGUMENT =
  "an argument holds a token, which others can read there. It goes in SLOTWISE_TOKEN, or in a file that --token-file names.";

interface Verb {
  register(program: Command): void;
}

/** Runs one command line, and gives its exit status. */
export function runCli(args: string[], surroundings: Surroundings): Promise<number> {
  const end = new AbortController();
  const invocation: Invocation = { ...surroundings, args, json: false, ended: end.signal, exitStatus: EXIT.done };
  return invoke(invocation, async () => {
    try {
      if (args.some((arg) => TOKEN.test(arg))) throw new Refusal(TOKEN_AS_ARGUMENT);
      const program = await createProgram(invocation);
      await program.parseAsync(withInnermostHelp(program, args), { from: "user" });
      return invocation.exitStatus;
    } catch (error) {
      return reportError(error);
    } finally {
      end.abort();
    }
  });
}

/** Commander's `help` takes one word, so `help user add` becomes `user help add`. */
function withInnermostHelp(program: Command, args: string[]): string[] {
  const [first, verb = "", inner = ""] = args;
  const children = program.commands.find((command) => command.name() === verb)?.commands ?? [];
  return first === "help" && children.some((child) => child.name() === inner) ? [verb, "help", inner] : args;
}

export async function createProgram(invocation: Invocation): Promise<Command> {
  const { args, stdout, stderr } = invocation;
  const program = new Command("slotwise")
    .description(manifest.description)
    .version(manifest.version)
    .enablePositionalOptions()
    .exitOverride()
    .configureOutput({
      writeOut: (text) => stdout.write(text),
      writeErr: (text) => stderr.write(text),
      outputError: (text, write) => write(safeLines(text)),
    })
    .addHelpText("after", examples("serve --detach", "run --gpus 1 -- python train.py", "status", "help run"))
    .hook("preAction", (_, command) => {
      const { json, url, context } = command.optsWithGlobals<Partial<Invocation>>();
      Object.assign(invocation, { json: json === true, url, context });
    });

  // Loading only the verb that is asked for keeps start-up short. Help and suggestions need them all.
  const asked =
    args.find((arg, index) => !arg.startsWith("-") && !["--url", "--context"].includes(args[index - 1] ?? "")) ?? "";
  const known = Object.values(SECTIONS).flat().includes(asked);
  for (const [heading, verbs] of Object.entries(SECTIONS)) {
    program.commandsGroup(heading);
    for (const verb of verbs.filter((verb) => !known || verb === asked)) {
      const { register }: Verb = await import(`./commands/${verb}.ts`);
      register(program);
    }
  }
  addCommonFlags(program);
  return program.commandsGroup("Help:").helpCommand("help [command]", "Show a command's flags and examples");
}

function addCommonFlags(command: Command, verb?: string): void {
  const lacks = (flag: string) => !command.options.some(({ long }) => long === flag);
  command.optionsGroup("Options:");
  if (lacks("--json")) command.option("--json", "Print the result as JSON");
  if (verb !== "context") {
    command.option("--context <name>", "A scheduler from `slotwise context list` (default: the current one)");
    if (!LOCAL_ONLY.includes(command.name()) && lacks("--url"))
      command.option("--url <url>", "A scheduler by its address (default: $SLOTWISE_URL)");
  }
  for (const child of command.commands) addCommonFlags(child, verb ?? child.name());
}
