import { readDistribution } from "../../contract/distribution.ts";
import { quote } from "../../contract/errors.ts";

const NUMBER = String.raw`\s*(-?\d{1,9})\s*`;
const DOTS = new RegExp(String.raw`^[[{(]?${NUMBER}\.\.[.=]?${NUMBER}(?:\.\.${NUMBER})?[\]})]?$`);
const PYTHON_RANGE = new RegExp(String.raw`^(?:np\.a|a)?range\(${NUMBER}(?:,${NUMBER})?(?:,${NUMBER})?\)$`);
const OTHER_RANGE =
  /^((np\.)?(a?range|linspace|logspace)|interval|(log)?uniform)\(.*\)$|^[\d.e-]{1,30}\d\.\.\d[\d.e-]*$|^\$\(seq /;
const ONE_LIST = /^(?:choice)?[[{(]([^[\]{}()]*)[\]})]$/;
const MOST_SPELT_OUT = 12;

/** Says how to write what a sweep's values seem to mean, where other tools would expand them or keep them whole. */
export function sweepWarning(name: string, values: string[]): string | undefined {
  const whole = rejoined(values);
  const taken = `sweep.${name}: `;
  const drawn = whole.find(isRangeToDraw);
  if (drawn !== undefined) {
    return `${taken}${quote(drawn)} is not expanded, and is taken as text. To draw from it: --count N --sample '${name}=${drawn}'`;
  }
  const range = whole.find((value) => rangeOf(value) !== undefined || OTHER_RANGE.test(value));
  if (range !== undefined) {
    return `${taken}${quote(range)} is not expanded, and is taken as text. List the values: --sweep ${name}=${rangeOf(range) ?? "A,B,C"}`;
  }
  if (whole.length === values.length) return undefined;
  const split = `${taken}it was split at every comma, into ${values.length} values such as ${quote(values.find((value) => !whole.includes(value)))}.`;
  const list = whole.length === 1 ? ONE_LIST.exec(whole[0] ?? "")?.[1] : undefined;
  if (list !== undefined && list.length < 200) return `${split} Leave out the brackets: --sweep ${name}=${list}`;
  const meant = JSON.stringify(whole.map((value) => value.replace(/^(["'])(.*)\1$/, "$2")));
  const shown = meant.length < 200 && !meant.includes("'") ? meant : '["A,B","C,D"]';
  return `${split} To keep commas in values: --set 'sweep.${name}=${shown}'`;
}

function isRangeToDraw(value: string): boolean {
  return value.length < 200 && "low" in readDistribution(value);
}

/** Joins the values that lie within one pair of brackets or quotes. */
function rejoined(values: string[]): string[] {
  const whole: string[] = [];
  let open: string[] = [];
  let depth = 0;
  for (const value of values) {
    open.push(value);
    depth += value.replace(/[^[{(]/g, "").length - value.replace(/[^\]})]/g, "").length;
    const mark = /^["']/.exec(open[0] ?? "")?.[0];
    if (depth > 0 || (mark && !value.includes(mark, open.length === 1 ? 1 : 0))) continue;
    whole.push(open.join(","));
    [open, depth] = [[], 0];
  }
  return [...whole, ...open];
}

/** The whole numbers of `0..4` or `range(0,3)`, as `--sweep` takes them. */
function rangeOf(value: string): string | undefined {
  const python = PYTHON_RANGE.exec(value);
  const [, a, b, by] = python ?? DOTS.exec(value) ?? [];
  if (a === undefined) return undefined;
  const [first, end] = b === undefined ? [0, Number(a)] : [Number(a), Number(b)];
  const step = Math.abs(Number(by) || 1) * (end < first ? -1 : 1);
  const count = python ? Math.ceil((end - first) / step) : Math.floor((end - first) / step) + 1;
  if (count > MOST_SPELT_OUT) return `$(seq -s, ${first} ${step} ${first + (count - 1) * step})`;
  return Array.from({ length: count }, (_, index) => first + index * step).join(",") || undefined;
}
