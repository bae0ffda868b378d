import type { EnvironmentReport } from "../shared/contract/api/views.ts";
import type { Call, Input } from "./call.ts";
import type { FinishChange } from "./changes.ts";

export function queueMethods(call: Call, finish: FinishChange) {
  return {
    groups: {
      list: async () => (await call("listGroups")).groups,
      get: (name: string) => call("getGroup", { params: { name } }),
      /** Creates a group, or changes the given settings of one. */
      set: (name: string, edit: Input<"setGroup">["body"] = {}) => call("setGroup", { params: { name }, body: edit }),
      pause: (name: string) => call("pauseGroup", { params: { name } }),
      resume: (name: string) => call("resumeGroup", { params: { name } }),
      remove: (name: string) => call("removeGroup", { params: { name } }),
    },
    limits: {
      list: async () => (await call("listLimits")).limits,
      /** `gpusOf` makes it a GPU cap of those groups, or if empty a plain limit. Left out, it stays as it is. */
      set: (name: string, size: number, { gpusOf }: { gpusOf?: string[] } = {}) =>
        call("setLimit", { params: { name }, body: { size, gpusOf } }),
      remove: (name: string) => call("removeLimit", { params: { name } }),
    },
    gpus: {
      /** The cards of a local scheduler. A deployment refuses, because Batch finds its hosts. */
      list: async () => (await call("listGpus")).gpus,
    },
    env: {
      list: async (scope: Input<"getEnvironment">["query"]) =>
        (await call("getEnvironment", { query: scope })).variables,
      async edit(edit: Input<"editEnvironment">["body"]): Promise<EnvironmentReport> {
        const report = await call("editEnvironment", { body: edit });
        return report.change ? { ...report, change: await finish(report.change) } : report;
      },
    },
  };
}
