import type { BatchClientConfig } from "@aws-sdk/client-batch";
import { SECOND } from "../shared/contract/units.ts";

/** Replaces the defaults of every client, to reach something other than AWS. */
export type ClientOptions = Pick<BatchClientConfig, "credentials" | "requestHandler"> & { endpoint?: string };

/** The SDK has no timeouts of its own, and only warns about a set one unless it is told to throw. */
export function timeouts(seconds: number) {
  return { connectionTimeout: 3 * SECOND, requestTimeout: seconds * SECOND, throwOnRequestTimeout: true };
}
