const QUOTED = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/g;

/** What other languages would accept, outside quotes. */
const HABITS: [RegExp, string][] = [
  [/\{\{/, "A condition names values without braces, as in steps.test.results.acc > 0.9 or params.lr."],
  [/(?<![\w.])(and|or|not)\b/i, "Write &&, || and ! for and, or and not."],
  [/(?<![\w.])(True|False|TRUE|FALSE)\b/, "Write true and false in lower case."],
  [/(?<![\w.])None\b/, "has(steps.NAME.results.X) says whether there is a value."],
  [/(?<![=!<>])=(?!=)/, "Write == to compare."],
  [/(?<![\w\])])\.\d/, "Write 0.5 for .5."],
  [/(?<![\w.])param\./, "The step's own parameters are params.NAME."],
];

/** What the library's messages tend to mean. */
const FAULTS: [RegExp, string][] = [
  [/^has\(\) invalid/, 'With brackets, write "X" in steps["NAME"].results.'],
  [/overload: (bool [<>]|\w+ [<>]=? bool)/, "Write a < x && x < b for a < x < b."],
  [/overload: (string \S+ (int|double)|(int|double) \S+ string)/, "Parameters are text: double(params.X) is a number."],
  [
    /^Unknown variable/,
    'The variables are steps and params. Text goes in quotes, and a name with other signs than _ in brackets, as in steps["my-step"].results["val/acc"].',
  ],
];

/** A sentence on the right form of a condition that was refused with this `fault`, after a space. */
export function adviceOn(condition: string, fault: string): string {
  const code = condition.replace(QUOTED, '""');
  const [, advice] = HABITS.find(([habit]) => habit.test(code)) ?? FAULTS.find(([known]) => known.test(fault)) ?? [];
  return advice ? ` ${advice}` : "";
}
