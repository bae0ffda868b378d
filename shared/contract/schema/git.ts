import * as z from "zod";
import { matching, toggle } from "./fields.ts";

/**
 * What a submitter says of the folder. It is no part of the spec, so it cannot make a repeated key or a task differ, and
 * it travels in the query, which a release from before it ignores.
 */
export const gitQuerySchema = z
  .object({
    commit: matching(/^[0-9a-f]{40}([0-9a-f]{24})?$/, "a full git commit id").describe("The folder's git commit."),
    dirty: toggle.describe("With `commit`: whether the folder differs from it."),
  })
  .partial();

export interface GitState {
  commit: string;
  /** Left out where it is not known. */
  dirty?: boolean;
}
