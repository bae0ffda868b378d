import * as z from "zod";
import { matching } from "./fields.ts";

/** What one scheduler says to another. Fields may be added within a version, but never changed or removed. */
export const PEER_PROTOCOL = 1;

/** The `type` of a 401 or 403 whose credentials were good once. All that they started there has been cancelled. */
export const REVOKED_PROBLEM = "urn:slotwise:revoked";

/** The `type` of a problem that lies with a peer, and not with the scheduler that was asked. */
export const PEER_PROBLEM = "urn:slotwise:peer";

/** Tells one scheduler from every other. Parties reserve at their peers in the order of these. */
export const schedulerId = z.string().regex(/^[0-9a-f]{32}$/);

export const HOST = /^[A-Za-z0-9:][A-Za-z0-9.:-]{0,252}$/;

export const EXTERNAL_ID = /^[\w+=,.@:/-]{2,1224}$/;

/** Where a party listens. */
export const endpointSchema = z.object({
  address: z.string().regex(HOST).optional().describe("Absent where it is known only once the job runs."),
  port: z.int().min(1).max(65_535),
});
export type Endpoint = z.output<typeof endpointSchema>;

/** How to reach a peer. It names credentials, and holds none. */
export const peerSchema = z
  .strictObject({
    url: matching(/^https?:\/\/[!-~]{1,500}$/, "a URL such as https://gpu.example.com:8470"),
    tokenFile: matching(/^\/.{1,1000}$/, "an absolute path").optional(),
    tokenSecret: matching(/^[!-~]{1,2048}$/, "a secret's ARN or name").optional(),
    roleArn: matching(/^arn:aws[\w-]*:iam::\d{12}:role\/[!-~]{1,600}$/, "the ARN of an IAM role").optional(),
    externalId: matching(EXTERNAL_ID, "an external id").optional(),
    ca: z
      .string()
      .max(32_768)
      .optional()
      .describe("The certificates to trust for it, as PEM, in place of the system's."),
  })
  .refine(
    ({ tokenFile, tokenSecret, roleArn }) => [tokenFile, tokenSecret, roleArn].filter(Boolean).length === 1,
    "give one of tokenFile, tokenSecret and roleArn",
  );

/** In a file, the CLI reads the certificates. */
export const peerInFileSchema = peerSchema.safeExtend({
  caFile: z.string().min(1).optional().describe("A PEM file, in place of `ca`."),
});
export type PeerAddress = z.output<typeof peerSchema>;
