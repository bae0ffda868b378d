import { cpSync, mkdtempSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { Build } from "../build.ts";
import { type Claim, exportedNames, functionClaims, typeBreaks } from "../compare/types.ts";
import { clientOf, openApiOf, type Setting } from "../setting.ts";

/** The types that users write. They only read the others. */
const INPUTS = /(Input|Options|Props|Filter|Selection)$|^(RawRequest|Resolution|Resolver)$/;
const CLASSES = ["SlotwiseError", "Slotwise", "SlotwiseStack"];
/** tsc cannot relate two copies of the generic `call`, so these are compared by method and by route. */
const COMPARED_IN_PARTS = ["createClient", "Client", "Call"];

export function typesSuite({ released, today, scratch }: Setting): void {
  const home = join(scratch, "types-home");

  function breaksIn(build: Build, entry: string, claims: Claim[], preamble?: string[]): Promise<string[]> {
    // By path, since tsc takes two packages with one name and version for the same.
    const [was, is] = [moduleOf(released, entry), moduleOf(build, entry)];
    const all = [...exportedNames(released.typesOf(entry)).flatMap(claimsAbout), ...claims];
    return typeBreaks(mkdtempSync(join(scratch, "types-")), { released: was, today: is, preamble }, all);
  }

  async function clientBreaksIn(build: Build): Promise<string[]> {
    const methods = methodsOf(clientOf(released, home)).filter((method) => method !== "call");
    const routes = Object.values((await openApiOf(released, home)).paths).flatMap((path) => Object.values(path));
    const claims: Claim[] = [
      { name: "createClient", rule: "Input", of: (module) => `Parameters<typeof ${module}.createClient>` },
      ...methods.flatMap((method) =>
        functionClaims(method, (module) => `${module}.Client["${method.replaceAll(".", '"]["')}"]`),
      ),
      ...routes.flatMap(({ operationId: route }) =>
        functionClaims(`call("${route}")`, (module) => `typeof ${module}Call<"${route}">`),
      ),
    ];
    const preamble = ["released", "today"].map((module) => `declare const ${module}Call: ${module}.Call;`);
    return breaksIn(build, ".", claims, preamble);
  }

  it.each(["slotwise", "slotwise/cdk"])("have every value of %s", (specifier) => {
    const kinds = (module: object) => Object.entries(module).map(([name, value]) => `${typeof value} ${name}`);
    expect(kinds(today.load(specifier))).toEqual(expect.arrayContaining(kinds(released.load(specifier))));
  });

  it("have every method of the client", () => {
    const [was = [], is = []] = [released, today].map((build) => methodsOf(clientOf(build, home)));
    expect(was).toContain("runs.submit");
    expect(was.filter((method) => !is.includes(method))).toEqual([]);
  });

  it("keep the types of slotwise, of each method and of each route", async () => {
    expect(await clientBreaksIn(today)).toEqual([]);
  });

  it("keep the types of slotwise/cdk", async () => {
    expect(await breaksIn(today, "./cdk", [])).toEqual([]);
  });

  // A type that tsc cannot resolve, or takes for its twin, would pass every claim.
  it("would be caught if they lost a field", async () => {
    const doctored = copyWithRenamedField(released, "timeout", join(scratch, "doctored"));
    const breaks = [...(await clientBreaksIn(doctored)), ...(await breaksIn(doctored, "./cdk", []))];
    const caught = breaks.map((line) => line.split(":", 1).join());
    const expected = ["RunView", "runs.submit's arguments", `call("getRun")'s result`, "SlotwiseProps"];
    expect(caught).toEqual(expect.arrayContaining(expected));
  });
}

function moduleOf(build: Build, entry: string): string {
  return build.typesOf(entry).replace(/\.d\.ts$/, ".js");
}

function copyWithRenamedField({ root }: Build, field: string, folder: string): Build {
  for (const path of ["package.json", "dist/types"]) cpSync(join(root, path), join(folder, path), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  const types = join(folder, "dist/types");
  for (const name of readdirSync(types, { recursive: true, encoding: "utf8" })) {
    if (!name.endsWith(".d.ts")) continue;
    const file = join(types, name);
    writeFileSync(file, readFileSync(file, "utf8").replace(new RegExp(`\\b${field}(?=\\??:)`, "g"), "renamed"));
  }
  return new Build(folder);
}

function claimsAbout(name: string): Claim[] {
  if (COMPARED_IN_PARTS.includes(name)) return [];
  const own: Claim = { name, rule: INPUTS.test(name) ? "Input" : "Output", of: (module) => `${module}.${name}` };
  if (!CLASSES.includes(name)) return [own];
  return [
    own,
    { name: `new ${name}`, rule: "Input", of: (module) => `ConstructorParameters<typeof ${module}.${name}>` },
  ];
}

/** Such as `runs.submit`. */
function methodsOf(object: object): string[] {
  return Object.entries(object).flatMap(([name, value]) => {
    if (typeof value === "function") return name;
    return typeof value === "object" ? methodsOf(value).map((method) => `${name}.${method}`) : [];
  });
}
