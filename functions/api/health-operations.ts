import type { healthRoutes } from "../../shared/contract/api/health-routes.ts";
import { openApiDocument } from "../../shared/contract/api/openapi.ts";
import { checkHealth } from "../../shared/usecases/health/health.ts";
import type { Operations } from "./operation.ts";

let document: Record<string, unknown> | undefined;

export const healthOperations: Operations<typeof healthRoutes> = {
  getHealth: (context) => checkHealth(context),
  getOpenApi: async () => (document ??= openApiDocument()),
};
