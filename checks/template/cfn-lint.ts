import { execFileSync, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";

/** A Python that has cfn-lint. conda-forge's own `cfn-lint` program names a module that the package lacks. */
function python(): string {
  if (process.env.CFN_LINT_PYTHON) return process.env.CFN_LINT_PYTHON;
  const prefix = resolve(".cache/cfn-lint");
  const program = join(prefix, "bin", "python");
  if (existsSync(program)) return program;
  const args = ["create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"];
  try {
    execFileSync("micromamba", [...args, "cfn-lint=1.47.1"], { stdio: "inherit" });
  } catch (cause) {
    throw new Error("micromamba could not install cfn-lint. Set CFN_LINT_PYTHON to a Python that has it.", { cause });
  }
  return program;
}

function jsonFrom(code: string, args: string[]) {
  const { stdout, stderr } = spawnSync(python(), ["-c", code, ...args], { encoding: "utf8", maxBuffer: 2 ** 26 });
  if (!/^[[{]/.test(stdout ?? "")) throw new Error(`cfn-lint failed:\n${stderr}`);
  return JSON.parse(stdout);
}

/** One line for each error or warning. cfn-lint has its schemas with it, and calls nothing. */
export function lint(files: string[], regions: string[]): string[] {
  // W3005 is about a DependsOn that a reference makes needless, which CDK writes for every Lambda.
  const args = ["--format", "json", "--ignore-checks", "W3005", "--regions", ...regions, "--template", ...files];
  return jsonFrom("from cfnlint.runner import main; main()", args).map(
    ({ Rule, Location, Message }) => `${Rule.Id} ${Location.Path?.join("/")}: ${Message}`,
  );
}

/** For each type, the top-level properties that CloudFormation's schema says are create-only. */
export function createOnlyProperties(types: string[]): Record<string, string[]> {
  const code = `
import json, sys
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as schemas
paths = lambda kind: schemas.get_resource_schema("us-east-1", kind).schema.get("createOnlyProperties", [])
print(json.dumps({kind: [path.split("/")[2] for path in paths(kind) if path.count("/") == 2] for kind in sys.argv[1:]}))`;
  return jsonFrom(code, types);
}
