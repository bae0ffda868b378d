import { quote } from "../../contract/errors.ts";

const SUFFIX_PARTS = 3;

/** NAME in `secretsmanager:NAME`, without the JSON key that may follow it. */
export function secretName(reference: string): string | undefined {
  return /^secretsmanager:([^:]+)/.exec(reference)?.[1];
}

/** ECS takes a secret's name alone, or with all three of JSON key, version stage and version id, which may be empty. */
export function withWholeSuffix(arn: string): string {
  const given = suffixOf(arn).length;
  return given === 0 ? arn : arn + ":".repeat(Math.max(0, SUFFIX_PARTS - given));
}

function suffixOf(reference: string): string[] {
  const name = /^(?:secretsmanager:|arn:[^:]*:secretsmanager:[^:]*:[^:]*:secret:)(.*)/.exec(reference)?.[1];
  return name?.split(":").slice(1) ?? [];
}

/** Why ECS could not read this reference, if it could not. */
export function secretObstacle(reference: string): string | undefined {
  if (suffixOf(reference).length > SUFFIX_PARTS) return "a secret's name is followed by at most :KEY:STAGE:VERSION";
  const name = secretName(reference);
  // ECS asks by a partial ARN, and Secrets Manager takes such an ending for the one that it adds itself.
  if (name === undefined || !/-[A-Za-z0-9]{6}$/.test(name)) return undefined;
  return (
    `ECS cannot find ${quote(name)} by name, as it ends in "-" and six characters. ` +
    "Give its full ARN, which `aws secretsmanager describe-secret --secret-id NAME` shows."
  );
}
