import { GetSecretValueCommand, SecretsManagerClient } from "@aws-sdk/client-secrets-manager";
import { AssumeRoleCommand, STSClient } from "@aws-sdk/client-sts";
import type { Signer } from "../shared/contract/api/signer.ts";
import { messageOf } from "../shared/contract/errors.ts";
import { tokenIn } from "../shared/rules/people/token-file.ts";
import { apiGatewaySigner } from "../shared/rules/sigv4.ts";
import { type ClientOptions, timeouts } from "./aws-options.ts";

// The credentials for a peer that AWS keeps. A machine loads this only if one of its peers needs it.

const TIMEOUT_SECONDS = 3;

function configOf(region: string | undefined, options: ClientOptions) {
  return { region, maxAttempts: 2, requestHandler: timeouts(TIMEOUT_SECONDS), ...options };
}

/** A secret's ARN names its Region, which may not be the deployment's. */
export async function readTokenSecret(
  reference: string,
  ownRegion: string | undefined,
  options: ClientOptions,
): Promise<string> {
  const SecretId = reference.replace(/^secretsmanager:/, "");
  const client = new SecretsManagerClient(
    configOf(/^arn:(?:[^:]*:){2}([^:]+)/.exec(SecretId)?.[1] ?? ownRegion, options),
  );
  const { SecretString, SecretBinary } = await client
    .send(new GetSecretValueCommand({ SecretId }))
    .catch((error: unknown) => Promise.reject(new Error(`cannot read the secret ${SecretId}: ${messageOf(error)}`)))
    .finally(() => client.destroy());
  return tokenIn(`the secret ${SecretId}`, Buffer.from(SecretString ?? SecretBinary ?? ""));
}

/** Its signatures are good for an hour, which is the most that a role gets which another role assumes. */
export async function assumeRole(
  { roleArn, externalId }: { roleArn: string; externalId?: string },
  region: string,
  options: ClientOptions,
): Promise<Signer> {
  const client = new STSClient(configOf(region, options));
  const asked = { RoleArn: roleArn, ExternalId: externalId, RoleSessionName: "slotwise", DurationSeconds: 3_600 };
  const { Credentials } = await client
    .send(new AssumeRoleCommand(asked))
    .catch((error: unknown) => Promise.reject(new Error(`cannot assume the role ${roleArn}: ${messageOf(error)}`)))
    .finally(() => client.destroy());
  const { AccessKeyId = "", SecretAccessKey = "", SessionToken } = Credentials ?? {};
  return apiGatewaySigner(region, {
    accessKeyId: AccessKeyId,
    secretAccessKey: SecretAccessKey,
    sessionToken: SessionToken,
  });
}
