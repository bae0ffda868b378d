// API Gateway gives a caller's ARN in one of these shapes:
//   arn:aws:iam::ACCOUNT:user/PATH/NAME
//   arn:aws:sts::ACCOUNT:assumed-role/ROLE/SESSION     (without the role's path)
//   arn:aws:sts::ACCOUNT:federated-user/NAME
//   arn:aws:iam::ACCOUNT:root

/** What a caller is called who has not been added as a user. */
export function nameInArn(arn: string): string {
  return arn.slice(arn.lastIndexOf("/") + 1);
}

/** The person, where AWS vouches for the name. Any other session is named by whoever starts it. */
export function personInArn(arn: string): string | undefined {
  const isPerson = /^arn:[^:]+:(iam::\d+:user|sts::\d+:assumed-role\/AWSReservedSSO_[^/]+)\//.test(arn);
  return isPerson ? nameInArn(arn) : undefined;
}

/** No caller has the ARN of a role, so that stands for all of its sessions. IAM's names ignore letter case. */
export function callersOf(pattern: string): string {
  return pattern
    .toLowerCase()
    .replace(/^(arn:[^:]+):iam::([^:]+):role\/(?:.*\/)?([^/]+)$/, "$1:sts::$2:assumed-role/$3/*");
}

/** How many of the ARN's characters the pattern spells out, if it matches. */
export function closenessOf(pattern: string, arn: string): number | undefined {
  const text = arn.toLowerCase();
  const parts = callersOf(pattern).split("*");
  const [first = "", ...middle] = parts;
  const last = middle.pop();
  if (last === undefined) return text === first ? text.length : undefined;
  if (!text.startsWith(first)) return undefined;
  let at = first.length;
  for (const part of middle) {
    at = text.indexOf(part, at);
    if (at < 0) return undefined;
    at += part.length;
  }
  return text.slice(at).endsWith(last) ? parts.join("").length : undefined;
}
