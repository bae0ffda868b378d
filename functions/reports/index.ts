import { onLambda } from "../aws-services.ts";
import { createHandler } from "./handler.ts";

export const handler = onLambda(createHandler);
