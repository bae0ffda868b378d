import type { Deployment } from "./deployment.ts";

/** Where the stack's rules send an event, and what each Lambda then gets. */
export function deliveriesOf(aws: Deployment, event): { lambda: string; input: any }[] {
  return aws
    .all("Events::Rule")
    .filter((rule) => rule.EventPattern && matches(rule.EventPattern, event))
    .flatMap((rule) => rule.Targets.map((target) => deliver(aws, rule, target, event)));
}

export function deliver(aws: Deployment, rule, { Arn, Input, InputTransformer }, event = {}) {
  const fn = aws.all("Lambda::Function").find(({ FunctionName }) => Arn.endsWith(`:function:${FunctionName}`));
  const isLetIn = aws
    .all("Lambda::Permission")
    .some((each) => each.FunctionName === Arn && each.SourceArn === `${rule.id}.Arn`);
  if (!isLetIn) throw new Error(`${rule.id} may not invoke ${Arn}`);
  const at = (path) =>
    path
      .split(".")
      .slice(1)
      .reduce((value, key) => value[key], event);
  const transformed = InputTransformer?.InputTemplate.replace(/<(\w+)>/g, (_, name) =>
    JSON.stringify(at(InputTransformer.InputPathsMap[name])),
  );
  return {
    lambda: fn.Description.replace("Slotwise ", ""),
    input: JSON.parse(Input ?? transformed ?? JSON.stringify(event)),
  };
}

/** The part of EventBridge's patterns that the stack uses. */
function matches(pattern, value): boolean {
  if (!Array.isArray(pattern)) return Object.entries(pattern).every(([key, part]) => matches(part, value?.[key]));
  return pattern.some((wanted) => {
    if (typeof wanted === "string") return wanted === value;
    if (typeof wanted.prefix !== "string") throw new Error(`cannot judge the pattern ${JSON.stringify(wanted)}`);
    return typeof value === "string" && value.startsWith(wanted.prefix);
  });
}
