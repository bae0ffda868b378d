import type { APIGatewayProxyStructuredResultV2 as Reply } from "aws-lambda";
import type { Context } from "../shared/engine/context.ts";
import { audit } from "../shared/engine/people/audit.ts";
import { readUsers, unknownToken } from "../shared/engine/people/users.ts";
import { may, standingOf } from "../shared/rules/people/access.ts";
import { type Credentials, identify, type Principal, SYSTEM } from "../shared/rules/people/principal.ts";
import { problem } from "./gateway.ts";

/** Refuses `slotwise stop`, or records it. The token in server.json reads no table, since one may have failed. */
export async function authorizeStop(context: Context, credentials: Credentials): Promise<Reply | undefined> {
  const principal: Principal | undefined =
    "login" in credentials
      ? { ...SYSTEM, user: credentials.login, caller: credentials.login }
      : identify(await readUsers(context), credentials);
  if (!principal) return problem(401, unknownToken().message);
  if (!may(principal, "admin"))
    return problem(403, `stopping the scheduler needs the role admin, and ${standingOf(principal)}`);
  await audit(context, principal, { action: "stop", target: null, detail: "" });
  return undefined;
}
