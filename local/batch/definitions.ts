import { mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type * as Batch from "@aws-sdk/client-batch";
import { quote } from "../../shared/contract/errors.ts";
import { localArn } from "../aws-event.ts";
import { HOME_FORMAT } from "../home.ts";
import { codeOf } from "../service-error.ts";
import { isBatchName, refusal } from "./requests.ts";

const DEFINITION_BYTES = 24 * 1024;

/** Job definitions: a file for each name, holding its revisions. */
export class Definitions {
  constructor(private readonly folder: string) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }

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
    const file = join(this.folder, `${name}.json`);
    writeFileSync(`${file}.new`, JSON.stringify({ format: HOME_FORMAT, revisions }));
    renameSync(`${file}.new`, file);
    return { jobDefinitionName: name, jobDefinitionArn, revision };
  }

  describe(request: Batch.DescribeJobDefinitionsRequest): Batch.DescribeJobDefinitionsResponse {
    if (request.status === "INACTIVE") return { jobDefinitions: [] };
    if (request.jobDefinitions) return { jobDefinitions: request.jobDefinitions.flatMap((id) => this.find(id) ?? []) };
    const names = request.jobDefinitionName
      ? [request.jobDefinitionName]
      : readdirSync(this.folder).map((file) => file.replace(/\.json$/, ""));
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
      return JSON.parse(readFileSync(join(this.folder, `${name}.json`), "utf8")).revisions;
    } catch (error) {
      // After a power cut the file may be empty, and then the definition is simply registered again.
      if (codeOf(error) === "ENOENT" || error instanceof SyntaxError) return [];
      throw error;
    }
  }
}
