import * as z from "zod";
import { bounds } from "../bounds.ts";
import { integer } from "../schema/fields.ts";
import { specSchema } from "../schema/spec.ts";
import type { Route } from "./route.ts";

export const uploadTicket = z.object({
  put: z
    .object({ url: z.string().describe("It may be relative to the API's."), headers: z.record(z.string(), z.string()) })
    .nullable()
    .describe("Where to PUT the archive, with these headers and no credentials. null if it is stored already."),
});
export type UploadTicket = z.output<typeof uploadTicket>;

export const uploadRoutes = {
  startUpload: {
    method: "POST",
    path: "/v1/uploads",
    summary: "Ask where to send a folder's tar archive, which a spec can then name as its `upload`",
    permission: "member",
    body: z.strictObject({ sha256: specSchema.shape.upload.unwrap(), bytes: integer(1, bounds.uploadBytes) }),
    response: uploadTicket,
  },
} as const satisfies Record<string, Route>;
