import { healthRoutes } from "./health-routes.ts";
import { hostedRoutes, newsRoutes } from "./hosted-routes.ts";
import { logRoutes } from "./log-routes.ts";
import { outputRoutes } from "./output-routes.ts";
import { peerRoutes } from "./peer-routes.ts";
import { peopleRoutes } from "./people-routes.ts";
import { queueRoutes } from "./queue-routes.ts";
import { resultRoutes } from "./result-routes.ts";
import { runRoutes } from "./run-routes.ts";
import { scheduleRoutes } from "./schedule-routes.ts";
import { taskRoutes } from "./task-routes.ts";
import { uploadRoutes } from "./upload-routes.ts";
import { usageRoutes } from "./usage-routes.ts";

export type Routes = typeof runRoutes &
  typeof logRoutes &
  typeof resultRoutes &
  typeof outputRoutes &
  typeof queueRoutes &
  typeof taskRoutes &
  typeof scheduleRoutes &
  typeof peopleRoutes &
  typeof peerRoutes &
  typeof newsRoutes &
  typeof hostedRoutes &
  typeof healthRoutes &
  typeof uploadRoutes &
  typeof usageRoutes;

export const routes: Routes = {
  ...runRoutes,
  ...logRoutes,
  ...resultRoutes,
  ...outputRoutes,
  ...queueRoutes,
  ...taskRoutes,
  ...scheduleRoutes,
  ...peopleRoutes,
  ...peerRoutes,
  ...newsRoutes,
  ...hostedRoutes,
  ...healthRoutes,
  ...uploadRoutes,
  ...usageRoutes,
};

export type RouteName = keyof Routes;
