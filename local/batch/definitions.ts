import type * as Batch from "@aws-sdk/client-batch";
import { quote } from "../../shared/contract/errors.ts";
import { localArn } from "../aws-event.ts";
import { HOME_FORMAT } from "../home-format.ts";
import type { SparedFolder } from "../spared-folder.ts";
import { isBatchName, refusal } from "./requests.ts";

const DEFINITION_BYTES = 24 * 1024;

/** Job definitions: a file for each name, holding its revisions. */
export class Definitions {
  constructor(private readonly files: SparedFolder) {}

  register(request: Batch.RegisterJobDefinitionRequest): Batch.RegisterJobDefinitionResponse {
    const { jobDefinitionName: name } = request;
    if (!isBatchName(name)) throw refusal(`Job definition name ${quote(name)} should match a valid pattern`);
    if (Buffer.byteLength(JSON.stringify(request)) > DEFINITION_BYTES) {
      throw refusal("Job definition size must be at most 24 KiB");
    }
    const properties = request.type === "multinode" ? "nodeProperties" : "containerProperties";
    if (!request[properties]) throw refusal(`A ${request.type} job definition needs ${properties}`);
    const earlier = this.revisions(name);
    const revision = earlier.length + 1;
    const jobDefinitionArn = localArn("batch", `job-definition/${name}:${revision}`);
    const revisions = [...earlier, { ...request, revision, jobDefinitionArn, status: "ACTIVE" }];
    this.files.write(name, JSON.stringify({ format: HOME_FORMAT, revisions }));
    return { jobDefinitionName: name, jobDefinitionArn, revision };
  }

  describe(request: Batch.DescribeJobDefinitionsRequest): Batch.DescribeJobDefinitionsResponse {
    if (request.status === "INACTIVE") return { jobDefinitions: [] };
    if (request.jobDefinitions) return { jobDefinitions: request.jobDefinitions.flatMap((id) => this.find(id) ?? []) };
    const names = request.jobDefinitionName ? [request.jobDefinitionName] : this.files.names();
    return { jobDefinitions: names.flatMap((name) => this.revisions(name).reverse()) };
  }

  /** By ARN, by `NAME:REVISION`, or the newest revision by name. */
  find(reference = ""): Batch.JobDefinition | undefined {
    const [name = "", revision] = reference.replace(/^arn:.*\//, "").split(":");
    return this.revisions(name).findLast((found) => revision === undefined || found.revision === Number(revision));
  }

  private revisions(name: string): Batch.JobDefinition[] {
    if (!isBatchName(name)) return [];
    try {
      return JSON.parse(this.files.read(name) ?? "{}").revisions ?? [];
    } catch (error) {
      // The definition of a damaged file is simply registered again.
      if (error instanceof SyntaxError) return [];
      throw error;
    }
  }
}
