import { queueRoutes } from "./queue-routes.ts";
import { runRoutes } from "./run-routes.ts";
import { scheduleRoutes } from "./schedule-routes.ts";
import { taskRoutes } from "./task-routes.ts";

export const routes = { ...runRoutes, ...queueRoutes, ...taskRoutes, ...scheduleRoutes };

export type Routes = typeof routes;
export type RouteName = keyof Routes;
