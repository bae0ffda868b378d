import { Argument, type Command, type Option } from "commander";
import { LOCAL, readContexts } from "../contexts/store.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { print, report, safe } from "../output.ts";
import { createProgram } from "../program.ts";

// A script only passes on the words that are typed, so it never falls behind the installed release. It gets back
// lines of a word, a tab and a description. When there are none, the shell offers file names.
const SCRIPTS = {
  bash: `_slotwise() {
  local line
  COMPREPLY=()
  while IFS= read -r line; do
    COMPREPLY+=("\${line%%$'\\t'*}")
  done < <(slotwise completion bash -- "\${COMP_WORDS[@]:1:COMP_CWORD-1}" "\${COMP_WORDS[COMP_CWORD]}" 2>/dev/null)
}
complete -o default -F _slotwise slotwise`,
  zsh: `#compdef slotwise
_slotwise() {
  local -a found
  found=(\${(f)"$(slotwise completion zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=("\${(@)found/$'\\t'/:}")
  if (( $#found )); then _describe slotwise found; else _files; fi
}
if [[ $funcstack[1] == _slotwise ]]; then _slotwise; else compdef _slotwise slotwise; fi`,
  fish: `function __slotwise_has_words
  set -l before (commandline -opc)
  set -l current (commandline -ct)
  set -g __slotwise_words (slotwise completion fish -- $before[2..] "$current" 2>/dev/null)
  set -q __slotwise_words[1]
end
complete -c slotwise -f -n __slotwise_has_words -a '$__slotwise_words'`,
};

type Candidate = [word: string, description: string];

export function register(program: Command): void {
  program
    .command("completion")
    .description("Print the script that completes commands and flags in a shell")
    .addArgument(new Argument("<shell>", "The shell").choices(Object.keys(SCRIPTS)))
    .argument("[words...]", "For the script's use: list what the last of these words could be")
    .addHelpText(
      "after",
      examples(
        "completion bash > ~/.local/share/bash-completion/completions/slotwise",
        'completion zsh > "$fpath[1]/_slotwise"',
        "completion fish > ~/.config/fish/completions/slotwise.fish",
      ),
    )
    .action(async (shell: keyof typeof SCRIPTS, words: string[]) => {
      const current = words.at(-1);
      if (current === undefined) return report({ script: SCRIPTS[shell] }, () => SCRIPTS[shell]);
      // bash makes a word of the "=" in `--flag=value`.
      const before = words.slice(0, -1).filter((word) => word !== "=");
      const tree = await createProgram({ ...invocation(), args: before });
      for (const [word, description] of candidates(tree, before, current)) {
        if (word.startsWith(current)) print(`${word}\t${description}`);
      }
    });
}

function contextNames(): Candidate[] {
  return [[LOCAL, ""], ...readContexts().contexts.map(({ name, url, ssh }): Candidate => [name, safe(ssh ?? url)])];
}

function candidates(root: Command, before: string[], current: string): Candidate[] {
  let command = root;
  let awaitsValue: Option | undefined;
  let operands = 0;
  for (const word of before) {
    const child = operands === 0 && command.commands.find((each) => [each.name(), ...each.aliases()].includes(word));
    if (awaitsValue) awaitsValue = undefined;
    // What follows is the job's own command.
    else if (word === "--") return [];
    else if (word.startsWith("-")) {
      awaitsValue = command.options.find(({ long, short, required }) => required && [long, short].includes(word));
    } else if (child) command = child;
    else if (word !== "help" || command.commands.length === 0) operands++;
  }

  const help = command.createHelp();
  const plain = (words: string[] = []): Candidate[] => words.map((word) => [word, ""]);
  const namesContext = command.parent?.name() === "context" && ["use", "remove"].includes(command.name());
  if (awaitsValue?.long === "--context") return contextNames();
  if (awaitsValue) return plain(awaitsValue.argChoices);
  if (current.startsWith("-")) {
    return help.visibleOptions(command).flatMap(({ long, description }) => (long ? [[long, description]] : []));
  }
  if (namesContext && operands === 0) return contextNames();
  const children = operands === 0 ? help.visibleCommands(command) : [];
  return [
    ...children.map((child): Candidate => [child.name(), child.description()]),
    ...plain(command.registeredArguments[operands]?.argChoices),
  ];
}
