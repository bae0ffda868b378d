import { createCall } from "./call.ts";
import { type ChangeOptions, changeFinisher } from "./changes.ts";
import { moneyMethods } from "./money.ts";
import { outputMethods } from "./outputs.ts";
import { peerMethods } from "./peers.ts";
import { peopleMethods } from "./people.ts";
import { type NewPoller, Poller } from "./polling.ts";
import { queueMethods } from "./queues.ts";
import { resultMethods } from "./results.ts";
import { runMethods } from "./runs.ts";
import { scheduleMethods } from "./schedules.ts";
import { createTransport, type TransportOptions } from "./transport.ts";
import { uploadMethods } from "./uploads.ts";

export type { BudgetView, PolicyView, UsageReport, UsageRow } from "../shared/contract/api/money-routes.ts";
export type { OutputEntry } from "../shared/contract/api/output-routes.ts";
export type { PeerCheck, PeerView } from "../shared/contract/api/peer-routes.ts";
export type { AuditEntry, IdentityView, UserView } from "../shared/contract/api/people-routes.ts";
export type { Ranking, ResultRow, SeriesView } from "../shared/contract/api/result-routes.ts";
export type {
  AttemptView,
  ChangeView,
  EntryView,
  GpuList,
  GroupView,
  JobView,
  LimitView,
  RunView,
  SetDetail,
  SetView,
} from "../shared/contract/api/views.ts";
export type { Spec, SpecInput } from "../shared/contract/schema/spec.ts";
export type { Status } from "../shared/contract/schema/status.ts";
export type { Call } from "./call.ts";
export type { Download, DownloadOptions, DownloadProgress } from "./download/copy.ts";
export { type ErrorKind, SlotwiseError } from "./errors.ts";
export type { LogChunk, LogOptions } from "./logs.ts";
export type { AuditFilter } from "./people.ts";
export type * from "./resolver.ts";
export type { RunFilter, RunSelection, WaitOptions } from "./runs.ts";
export type { RawRequest, RawResponse, Transport } from "./transport.ts";
export type { Upload, UploadOptions, UploadProgress } from "./uploads.ts";

export interface ClientOptions extends TransportOptions, ChangeOptions {}

/** A client of the local scheduler, or of the deployment at `url`. It connects when it is first used. */
export function createClient(options: ClientOptions = {}) {
  const transport = createTransport(options);
  const call = createCall(transport);
  const newPoller: NewPoller = (polling) => new Poller(transport, polling);
  const finish = changeFinisher(call, newPoller, options);
  return {
    call,
    transport,
    info: () => call("getInfo"),
    runs: { ...runMethods(call, newPoller, finish), ...resultMethods(call) },
    outputs: outputMethods(call),
    ...queueMethods(call, finish),
    ...peopleMethods(call),
    ...peerMethods(call),
    ...moneyMethods(call),
    ...scheduleMethods(call),
    ...uploadMethods(call, transport, options),
  };
}

export type Client = ReturnType<typeof createClient>;
