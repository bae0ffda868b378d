import { healthRoutes } from "./health-routes.ts";
import { queueRoutes } from "./queue-routes.ts";
import { runRoutes } from "./run-routes.ts";
import { scheduleRoutes } from "./schedule-routes.ts";
import { taskRoutes } from "./task-routes.ts";
import { uploadRoutes } from "./upload-routes.ts";
import { usageRoutes } from "./usage-routes.ts";

export const routes = {
  ...runRoutes,
  ...queueRoutes,
  ...taskRoutes,
  ...scheduleRoutes,
  ...healthRoutes,
  ...uploadRoutes,
  ...usageRoutes,
};

export type Routes = typeof routes;
export type RouteName = keyof Routes;
