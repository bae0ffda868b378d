import { OUTPUTS_FOLDER } from "../../shared/contract/settings.ts";
import { createHandler } from "./handler.ts";

export const handler = createHandler(OUTPUTS_FOLDER);
