import type { peopleRoutes } from "../../shared/contract/api/people-routes.ts";
import { listAudit } from "../../shared/usecases/people/audit.ts";
import { addUser, listUsers, removeUser, rotateToken, setUser, whoami } from "../../shared/usecases/people/users.ts";
import type { Operations } from "./operation.ts";

export const peopleOperations: Operations<typeof peopleRoutes> = {
  whoami: (context, { principal }) => whoami(context, principal),
  listUsers: async (context) => ({ users: await listUsers(context) }),
  addUser: (context, { principal, body }) => addUser(context, principal, body),
  setUser: (context, { principal, params, body }) => setUser(context, principal, params.name, body),
  rotateToken: (context, { principal, params }) => rotateToken(context, principal, params.name),
  removeUser: (context, { principal, params }) => removeUser(context, principal, params.name),
  listAudit: (context, { query }) => listAudit(context, query),
};
