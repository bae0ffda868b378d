import type { uploadRoutes } from "../../shared/contract/api/upload-routes.ts";
import { startUpload } from "../../shared/ports/archives.ts";
import type { Operations } from "./operation.ts";

export const uploadOperations: Operations<typeof uploadRoutes> = {
  startUpload: (context, { body }) => startUpload(context, body.sha256, body.bytes),
};
