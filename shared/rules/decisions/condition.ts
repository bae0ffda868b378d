import { type ASTNode, Environment, EvaluationError, ParseError } from "@marcbachmann/cel-js";
import { messageOf, quote, Refusal, suggestion } from "../../contract/errors.ts";
import { END_STATUSES } from "../../contract/schema/status.ts";
import { isNotFinite } from "../results/value.ts";
import { adviceOn } from "./condition-habits.ts";

// A step's `when`, in CEL. Only this file knows the library.

/** From a variable down to a value, as far as the text says: `["steps", "test", "results", "acc"]`. */
export type Path = string[];

/** None of these loops or makes text grow, so a condition's cost is bounded by its length. */
const FUNCTIONS = "has size double int string bool startsWith endsWith contains lowerAscii upperAscii trim".split(" ");
const MOST_NESTING = 32;

const ARITHMETIC: Record<string, (a: number, b: number) => number> = {
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  "*": (a, b) => a * b,
  "/": (a, b) => a / b,
};

class Best {}
class Step {}

let environments: { checking: Environment; running: Environment } | undefined;

function environmentFor(purpose: "checking" | "running"): Environment {
  if (environments) return environments[purpose];
  const base = new Environment({ homogeneousAggregateLiterals: false, limits: { maxDepth: MOST_NESTING } });
  // Every result is a double, and CEL would refuse `acc * 100` for its whole number.
  for (const [sign, apply] of Object.entries(ARITHMETIC)) {
    const mixed = (a: number | bigint, b: number | bigint): number => apply(Number(a), Number(b));
    base.registerOperator(`double ${sign} int: double`, mixed).registerOperator(`int ${sign} double: double`, mixed);
  }
  base.registerOperator("double == int: bool", (a: number, b: bigint) => a === Number(b));
  const params = "map<string, string>";
  const fields = { id: "string", outputDir: "string", results: "map<string, dyn>", params };
  base.registerVariable("params", params);
  environments = {
    checking: base
      .clone()
      .registerType("Best", { ctor: Best, fields })
      .registerType("Step", { ctor: Step, fields: { ...fields, status: "string", best: "Best" } })
      .registerVariable("steps", "map<string, Step>"),
    running: base.clone().registerVariable("steps", "map"),
  };
  return environments[purpose];
}

function isNode(value: unknown): value is ASTNode {
  return typeof value === "object" && value !== null && "op" in value;
}

function pathOf(node: ASTNode): Path | undefined {
  if (node.op === "id") return [node.args];
  if (node.op !== "." && node.op !== "[]") return undefined;
  const [object, key] = node.args;
  const name = typeof key === "string" ? key : key.op === "value" && key.args;
  const start = pathOf(object);
  return start && typeof name === "string" ? [...start, name] : undefined;
}

/** Every node, where a path counts as one. */
function nodesOf(node: ASTNode): ASTNode[] {
  const inner: unknown[] = pathOf(node) ? [] : [node.args].flat(3);
  return [node, ...inner.filter(isNode).flatMap(nodesOf)];
}

function parse(condition: string): ASTNode[] {
  try {
    return nodesOf(environmentFor("checking").parse(condition).ast);
  } catch (error) {
    throw error instanceof ParseError ? refusalOf(condition, error) : error;
  }
}

function refusalOf(condition: string, { summary, range }: Pick<ParseError, "summary" | "range">): Refusal {
  const place = range ? ` (at character ${range.start + 1} of ${quote(condition)})` : "";
  return new Refusal(`${summary}${place}.${adviceOn(condition, summary)}`);
}

/** What a condition reads of `steps` and `params`. Refuses one that cannot be parsed. */
export function pathsIn(condition: string): Path[] {
  return parse(condition)
    .map(pathOf)
    .filter((path): path is Path => path?.[0] === "steps" || path?.[0] === "params");
}

/** Refuses a condition that is wrong whatever the steps report. */
export function checkCondition(condition: string): void {
  for (const node of parse(condition)) {
    if ((node.op === "call" || node.op === "rcall") && !FUNCTIONS.includes(node.args[0]))
      throw new Refusal(`there is no function ${quote(node.args[0])} here. There are ${FUNCTIONS.join(", ")}.`);
    if (node.op === "==" || node.op === "!=" || node.op === "in") checkStatuses(node.args);
  }
  const { error, type } = environmentFor("checking").check(condition);
  if (error) throw refusalOf(condition, error);
  if (type !== "bool" && type !== "dyn")
    throw new Refusal(`${quote(condition)} is of the type ${type}, and has to be true or false`);
}

/** A misspelt status would make a condition false for ever. */
function checkStatuses(sides: ASTNode[]): void {
  if (!sides.map(pathOf).some((path) => path?.length === 3 && path[0] === "steps" && path[2] === "status")) return;
  for (const { op, args } of sides.flatMap((side) => (side.op === "list" ? side.args : [side]))) {
    if (op !== "value" || typeof args !== "string" || END_STATUSES.some((status) => status === args)) continue;
    const near = suggestion(args, [...END_STATUSES]);
    throw new Refusal(`no step ends as ${quote(args)}.${near} The ends are ${END_STATUSES.join(", ")}.`);
  }
}

/** As maps, in which no name that a job reports can mean anything else. */
function toCel(value: unknown, isResults = false): unknown {
  if (typeof value !== "object" || value === null) return value;
  const known = Object.entries(value).filter(([, inner]) => inner !== undefined);
  return new Map(
    known.map(([key, inner]) => [key, isResults && isNotFinite(inner) ? Number.NaN : toCel(inner, key === "results")]),
  );
}

export type Evaluation = { holds: boolean } | { missing: Path } | { fault: string };

export function evaluateCondition(condition: string, variables: { steps: object; params: object }): Evaluation {
  try {
    const context = { steps: toCel(variables.steps), params: toCel(variables.params) };
    const holds: unknown = environmentFor("running").evaluate(condition, context);
    return typeof holds === "boolean" ? { holds } : { fault: "it gives neither true nor false" };
  } catch (error) {
    // Whatever the library throws, it would throw again at every look.
    if (!(error instanceof EvaluationError)) return { fault: messageOf(error) };
    const missing = error.code === "no_such_key" && isNode(error.node) && pathOf(error.node);
    return missing ? { missing } : { fault: error.summary };
  }
}
