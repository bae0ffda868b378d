import { readdirSync, readFileSync } from "node:fs";
import { Validator } from "@seriousme/openapi-schema-validator";
import { Ajv2020 } from "ajv/dist/2020.js";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { routes } from "../../shared/contract/api/routes.ts";
import { applySchema } from "../../shared/contract/schema/apply.ts";
import { specSchema } from "../../shared/contract/schema/spec.ts";
import { type Harness, startHarness } from "../support/local.ts";

const newAjv = (options = {}) => new Ajv2020({ allowUnionTypes: true, code: { optimize: false }, ...options });

describe("the JSON Schemas of files", () => {
  const compile = (name) => newAjv().compile(JSON.parse(readFileSync(`dist/schemas/${name}.json`, "utf8")));
  const kinds = { spec: [compile("spec"), specSchema], apply: [compile("apply"), applySchema] } as const;

  it("accept every example", () => {
    const files = readdirSync("examples", { recursive: true, encoding: "utf8" }).filter((file) =>
      file.endsWith(".yaml"),
    );
    expect(files.length).toBeGreaterThan(2);
    for (const file of files) {
      const document = parse(readFileSync(`examples/${file}`, "utf8"), { merge: true });
      const [validate] = kinds[document.groups || document.tasks ? "apply" : "spec"];
      validate(document);
      expect(validate.errors, file).toBeNull();
    }
  });

  it("accept what only a file may have", () => {
    const [validate] = kinds.spec;
    expect(validate({ $schema: "spec.json", "x-base": { gpus: 1 }, upload: "." })).toBe(true);
    expect(validate.schema.properties.upload.description).toMatch(/^A folder/);
  });

  it.each([
    ["spec", "{ command: [sleep, 1], gpus: '2', spot: yes, memory: 16GB, timeout: 90, maxPrice: $2.50 }", true],
    ["spec", "{ tags: best, after: 42, sweep: { lr: [1e-3, 0.1] }, env: { A: 1, B: null, C: true } }", true],
    ["spec", "{ comand: [ls] }", false],
    ["spec", "{ gpus: 65 }", false],
    ["spec", "{ gpus: many }", false],
    ["spec", "{ timeout: soon }", false],
    ["spec", "{ notify: always }", false],
    ["spec", "{ steps: { train: { parties: { worker: { replicas: 0 } } } } }", false],
    ["apply", "{ groups: { train: }, limits: , schedules: { a: { on: run.failed }, b: { on: { tags: x } } } }", true],
    ["apply", "{ limits: { db: 8, io: '2', lab: { size: 16, gpusOf: [train, eval] } } }", true],
    ["apply", "{ limits: { db: many } }", false],
    ["apply", "{ groups: { train: { paralel: 2 } } }", false],
    ["apply", "{ groups: { 'no spaces': {} } }", false],
  ])("agree with Slotwise on the %s %s", (kind, text, isValid) => {
    const [validate, schema] = kinds[kind];
    expect([validate(parse(text)), schema.safeParse(parse(text)).success]).toEqual([isValid, isValid]);
  });
});

describe("GET /v1/openapi.json", () => {
  let harness: Harness;
  let document: any;
  beforeAll(async () => {
    harness = await startHarness();
    document = await harness.call("getOpenApi");
  });
  afterAll(() => harness.close());

  it("is valid OpenAPI 3.1, with every route and each of its path's parameters", async () => {
    const validator = new Validator();
    expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
    expect(validator.version).toBe("3.1");
    for (const [name, { path, method }] of Object.entries(routes)) {
      const { operationId, parameters } = document.paths[path][method.toLowerCase()];
      const inPath = parameters.filter((each) => each.in === "path").map((each) => `{${each.name}}`);
      expect([operationId, inPath]).toEqual([name, [...(path.match(/\{\w+\}/g) ?? [])]]);
    }
  });

  it("names the Idempotency-Key wherever one is heeded", () => {
    const keyed = Object.values<any>(document.paths)
      .flatMap((methods) => Object.values<any>(methods))
      .filter(({ parameters }) => parameters.some(({ name }) => name === "Idempotency-Key"));
    expect(
      keyed
        .map(({ operationId }) => operationId)
        .sort()
        .join(" "),
    ).toBe(
      "addTask backfillSchedule cancelRun changeRuns fireSchedule holdRun postEvent releaseRun requeueRun rerunRun submitRun",
    );
  });

  it("gives fields the types that they are read as", () => {
    const { SpecInput, Spec } = document.components.schemas;
    expect(SpecInput.properties).toMatchObject({
      gpus: { type: "integer", minimum: 0, maximum: 64 },
      spot: { type: "boolean" },
      notify: { enum: ["error", "end"] },
      timeout: { description: expect.stringMatching(/per attempt.*1h30m/) },
    });
    expect(Spec.properties.timeout.type).toBe("number");
    expect(JSON.stringify(document)).not.toMatch(/"number"(,|\},\{"type":)"boolean"/);
  });

  it("describes what the scheduler really answers", async () => {
    const { client, call } = harness;
    const id = await harness.submit({
      steps: { a: { shell: "echo hi", timeout: "1m" }, b: { after: "a", count: 2, shell: ":" } },
    });
    await harness.ended(id);
    await client.tasks.add("train", { command: ["true"] });
    await client.schedules.set("nightly", { every: "1d", task: "train" });
    await client.schedules.fire("nightly");
    const ajv = newAjv({ strict: false }).addSchema(document, "api");
    const asked = {
      getRun: { id },
      getLogs: { id: `${id}.a` },
      getSchedule: { name: "nightly" },
      listGroups: {},
      getHealth: {},
    };
    for (const [name, params] of Object.entries(asked)) {
      const path = encodeURIComponent(routes[name].path.replaceAll("/", "~1"));
      const validate = ajv.compile({ $ref: `api#/paths/${path}/get/responses/200/content/application~1json/schema` });
      validate(await call(name as any, { params }));
      expect(validate.errors, name).toBeNull();
      expect(validate({}), name).toBe(false);
    }
  });
});
