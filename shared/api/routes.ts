import { queueRoutes } from "./queue-routes.ts";
import { runRoutes } from "./run-routes.ts";

export const routes = { ...runRoutes, ...queueRoutes };

export type Routes = typeof routes;
export type RouteName = keyof Routes;
