import { quote } from "../../contract/errors.ts";

/** NAME in `secretsmanager:NAME`, without the JSON key that may follow it. */
export function secretName(reference: string): string | undefined {
  return /^secretsmanager:([^:]+)/.exec(reference)?.[1];
}

/** Why ECS could not read this reference, if it could not. */
export function secretObstacle(reference: string): string | undefined {
  const name = secretName(reference);
  // ECS asks by a partial ARN, and Secrets Manager takes such an ending for the one that it adds itself.
  if (name === undefined || !/-[A-Za-z0-9]{6}$/.test(name)) return undefined;
  return (
    `ECS cannot find ${quote(name)} by name, as it ends in "-" and six characters. ` +
    "Give its full ARN, which `aws secretsmanager describe-secret --secret-id NAME` shows."
  );
}
