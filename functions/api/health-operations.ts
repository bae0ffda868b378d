import type { healthRoutes } from "../../shared/api/health-routes.ts";
import { openApiDocument } from "../../shared/api/openapi.ts";
import { checkHealth } from "../../shared/health/health.ts";
import type { Operations } from "./operation.ts";

let document: Record<string, unknown> | undefined;

export const healthOperations: Operations<typeof healthRoutes> = {
  getHealth: (context) => checkHealth(context),
  getOpenApi: async () => (document ??= openApiDocument()),
};
