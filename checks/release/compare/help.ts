export interface Help {
  /** Each flag, long or short, and how its value is given: `<`, `[`, or not at all. */
  flags: Map<string, string>;
  /** Each subcommand, and its operands as help writes them. */
  commands: Map<string, string[]>;
}

/** By the words that name a command, from `slotwise` on. */
export type Manual = Map<string, Help>;

/** Reads one page of Commander's help. */
export function parseHelp(text: string): Help {
  const help: Help = { flags: new Map(), commands: new Map() };
  // Descriptions and their wrapped lines come after two or more spaces.
  for (const [, term = ""] of text.matchAll(/^ {2}(\S+(?: \S+)*)/gm)) {
    const [first = "", second, ...operands] = term.split(" ");
    if (first.startsWith("-")) {
      const [, names = "", value = ""] = /^([^<[]*)(.?)/.exec(term) ?? [];
      for (const flag of names.match(/-[\w-]+/g) ?? []) help.flags.set(flag, value);
    } else if (second === "[options]") {
      for (const name of first.split("|")) help.commands.set(name, operands);
    }
  }
  return help;
}

/** Each released command line that today's CLI would refuse. */
export function manualBreaks(released: Manual, today: Manual): string[] {
  return [...released].flatMap(([path, was]) => {
    const is = today.get(path);
    if (!is) return `${path}: is gone`;
    const flags = [...was.flags].flatMap(([flag, value]) => {
      const now = is.flags.get(flag);
      if (now === undefined) return `${path} ${flag}: is gone`;
      return now === value || (value === "<" && now === "[") ? [] : `${path} ${flag}: takes its value differently`;
    });
    const operands = [...was.commands].flatMap(([name, before]) => {
      const after = is.commands.get(name) ?? before;
      const fits = fewest(after) <= fewest(before) && most(after) >= most(before);
      return fits ? [] : `${path} ${name}: took "${before.join(" ")}", and takes "${after.join(" ")}"`;
    });
    return [...flags, ...operands];
  });
}

function fewest(operands: string[]): number {
  return operands.filter((operand) => operand.startsWith("<")).length;
}

function most(operands: string[]): number {
  return operands.some((operand) => operand.includes("...")) ? Infinity : operands.length;
}
