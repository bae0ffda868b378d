import type { uploadRoutes } from "../../shared/api/upload-routes.ts";
import { startUpload } from "../../shared/uploads/store.ts";
import type { Operations } from "./operation.ts";

export const uploadOperations: Operations<typeof uploadRoutes> = {
  startUpload: (context, { body }) => startUpload(context, body.sha256, body.bytes),
};
