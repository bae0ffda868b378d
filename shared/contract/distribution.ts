/** What `sample` draws a parameter from. */
export type Distribution =
  { kind: "log" | "uniform" | "int"; low: number; high: number } | { kind: "choice"; values: string[] };

export const FORMS = "log(a,b), uniform(a,b), int(a,b) or choice(x,y)";

/** With other tools' names, where they mean the same. */
const KINDS = new Map<string, Distribution["kind"]>([
  ["log", "log"],
  ["loguniform", "log"],
  ["uniform", "uniform"],
  ["float", "uniform"],
  ["int", "int"],
  ["intuniform", "int"],
  ["choice", "choice"],
  ["categorical", "choice"],
]);

const NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;
const LARGEST_INT = 1e15;

/** Reads text such as `log(1e-5,1e-1)`, or says what was expected of it. */
export function readDistribution(typed: string): Distribution | { expected: string } {
  const text = typed.trim();
  const open = text.indexOf("(");
  if (open < 0) return { expected: FORMS };
  if (!text.endsWith(")")) return { expected: `${FORMS} (in quotes, within YAML's braces)` };
  const name = text
    .slice(0, open)
    .toLowerCase()
    .replace(/[\s_-]/g, "");
  const parts = partsOf(text.slice(open + 1, -1));
  if (name === "randint") return { expected: "int(a,b), which includes both a and b" };
  const kind = KINDS.get(name);
  if (kind === undefined) return { expected: FORMS };
  if (!parts) return { expected: "its quotes and brackets to be closed" };
  return kind === "choice" ? readChoice(parts) : readRange(kind, parts);
}

function readChoice(parts: string[]): Distribution | { expected: string } {
  const [first = ""] = parts;
  const isOneList = parts.length === 1 && first.startsWith("[") && first.endsWith("]");
  const values = (isOneList && partsOf(first.slice(1, -1))) || parts;
  if (values.includes("")) return { expected: 'choice(x,y) with no value left out (an empty one is "")' };
  return { kind: "choice", values: values.map((value) => value.replace(/^(["'])(.*)\1$/s, "$2")) };
}

function readRange(kind: "log" | "uniform" | "int", parts: string[]): Distribution | { expected: string } {
  const [low = Number.NaN, high = Number.NaN] = parts.map((part) => (NUMBER.test(part) ? Number(part) : Number.NaN));
  const form = `${kind}(a,b)`;
  if (parts.length !== 2 || ![low, high].every(Number.isFinite)) return { expected: `${form} with two numbers` };
  if (low > high) return { expected: `${form} with the lower bound first` };
  if (kind === "log" && low <= 0) return { expected: `${form} with bounds above 0: the values, not their logarithms` };
  if (kind === "int" && ![low, high].every((bound) => Number.isInteger(bound) && Math.abs(bound) <= LARGEST_INT)) {
    return { expected: `${form} with whole numbers from -1e15 to 1e15` };
  }
  return { kind, low, high };
}

/** Splits at the commas outside brackets and quotes. A quote counts only at the start of a value, so `it's` is plain. */
function partsOf(text: string): string[] | undefined {
  const parts: string[] = [];
  let [part, depth, quote] = ["", 0, ""];
  for (const character of text) {
    if (quote) quote = character === quote ? "" : quote;
    else if (part === "" && /\s/.test(character)) continue;
    else if (part === "" && `"'`.includes(character)) quote = character;
    else if ("([{".includes(character)) depth++;
    else if (")]}".includes(character) && --depth < 0) return undefined;
    else if (character === "," && depth === 0) {
      parts.push(part.trim());
      part = "";
      continue;
    }
    part += character;
  }
  return quote || depth > 0 ? undefined : [...parts, part.trim()];
}
