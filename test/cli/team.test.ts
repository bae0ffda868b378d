import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import { csv } from "../../cli/csv.ts";
import { createClient } from "../../client/index.ts";
import { TOKEN } from "../../shared/contract/token.ts";
import { BUILT_CLI } from "../support/cli.ts";
import { type Harness, startHarness } from "../support/local.ts";
import { shellOf } from "./shell.ts";

let harness: Harness;
let admin: ReturnType<typeof shellOf>;

beforeAll(async () => {
  harness = await startHarness({ gpus: "0:24GB:a100,1:24GB:a100" });
  admin = shellOf(harness);
});
afterAll(() => harness.close());

const refusal = (text: string) => ({ status: 2, stdout: "", stderr: expect.stringContaining(text) });

/** Adds a user, and gives the options that make a command theirs. */
async function newUser(line: string) {
  return { env: { SLOTWISE_URL: harness.local.url, SLOTWISE_TOKEN: await admin.text(`user add ${line}`) } };
}

describe("users", () => {
  it("bring the column of owners, which one person alone does not see", async () => {
    await admin.text("run --hold -- true");
    await admin.text("task add first -- true");
    await admin.text("schedule add first --every 30d --task first");
    const lines = ["status", "show 1", "task list", "task show first", "schedule list", "schedule show first"];
    for (const line of lines) expect(await admin.text(line)).not.toMatch(/ USER\b|^user /m);
    await newUser("first");
    for (const line of lines) expect(await admin.text(line)).toMatch(/ USER\b|^user /m);
    await admin.text("cancel --mine");
  });

  it("get a token alone on stdout, in a file that is made private", async () => {
    const file = join(harness.scratch, "ada.token");
    const line = `umask 022; "$0" "$1" user add ada --share 2 --max-gpus 1 --role Member > ${file}`;
    const child = spawn("/bin/sh", ["-c", line, process.execPath, BUILT_CLI], { env: { SLOTWISE_HOME: harness.home } });
    expect(await once(child, "exit")).toEqual([0, null]);
    const token = readFileSync(file, "utf8");
    expect([token.replace(TOKEN, ""), statSync(file).mode & 0o777]).toEqual(["\n", 0o600]);

    // With no URL, the token must not give way to the admin's in server.json.
    const ada = { env: { SLOTWISE_TOKEN: token } };
    expect(await admin.json("whoami", ada)).toMatchObject({ user: "ada", role: "member", share: 2, maxGpus: 1 });
    expect(await createClient({ env: { ...ada.env, SLOTWISE_HOME: harness.home } }).whoami()).toMatchObject({
      user: "ada",
    });
    expect(await admin.attempt("stop", ada)).toMatchObject(refusal("needs the role admin"));
    expect(await admin.attempt("user set ada --role admin", ada)).toMatchObject(refusal("needs the role admin"));
    await admin.text("user set ada --unset max-gpus --max-priority -5");
    expect(await admin.text("user list")).toMatch(/^USER +ROLE +SHARE +MAX PRIORITY\nada +member +2 +-5$/m);

    const rotated = { env: { SLOTWISE_TOKEN: await admin.text("user rotate ada") } };
    expect(await admin.attempt("run -- true", ada)).toMatchObject(refusal("the token in SLOTWISE_TOKEN is unknown"));
    expect(await admin.text("whoami", rotated)).toMatch(/^user +ada$/m);
    await admin.text("user remove ada");
    expect((await admin.attempt("whoami", rotated)).status).toBe(2);
  });

  it("never see a token in an error", async () => {
    const token = (await newUser("careless")).env.SLOTWISE_TOKEN;
    writeFileSync(join(harness.scratch, "token"), `${"x".repeat(30)}${token}`);
    for (const result of [
      await admin.attempt(`status --token=${token}`),
      await admin.attempt("run --file token"),
      await admin.attempt("status", { env: { SLOTWISE_URL: token } }),
      await admin.attempt("status", { env: { SLOTWISE_TOKEN: `Bearer ${token}` } }),
    ]) {
      expect(result.status).toBe(2);
      expect(result.stderr).not.toContain(token.slice(14, 30));
    }
  });

  it("list and change their own runs, and are told what was left alone", async () => {
    const [bob, eve] = [await newUser("bob"), await newUser("eve")];
    const sweep = await admin.text("run --hold --count 2 --seed --project vision -- true", bob);
    const run = await admin.text("run --hold -- true", eve);
    const listed = async (flags: string) =>
      (await admin.json(`status ${flags}`, eve)).runs.map(({ id, user }) => `${id} ${user}`);
    expect(await listed("--mine")).toEqual([`${run} eve`]);
    for (const flags of ["--user Bob", "--project vision", "--project vision --status held"]) {
      expect(await listed(flags)).toEqual([`${sweep}.0 bob`, `${sweep}.1 bob`]);
    }
    expect(await admin.text(`show ${sweep}`)).toMatch(/^user +bob$/m);

    expect(await admin.attempt(`cancel ${sweep}`, eve)).toMatchObject(refusal("needs the role admin"));
    expect(await admin.text("cancel --status held", eve)).toMatch(/^Cancelled 1 run.\nLeft 2 runs of others alone/);
    expect((await admin.json("wait --mine --project none", eve)).runs).toEqual([]);
    expect(JSON.parse((await admin.attempt("wait --mine --json", eve)).stdout).runs).toMatchObject([{ id: run }]);
    expect(await admin.text(`wait ${sweep} --mine`, eve)).toBe("No runs match.");
    expect(await admin.text("cancel --user bob")).toBe("Cancelled 2 runs.");

    expect(await admin.text(`audit --run ${run}`)).toMatch(/^TIME.*\n.* eve +submit .*\n.* eve +cancel .*$/);
    const { entries } = await admin.json("audit --user bob --since 1h");
    expect(entries).toMatchObject([{ action: "submit", target: sweep }]);
    expect((await admin.json("audit --since 2199/1/1")).entries).toEqual([]);
  });

  it("can be kept out of a group, and repeat a limit's size without changing it", async () => {
    const [insider, outsider] = [await newUser("in"), await newUser("out")];
    expect((await admin.attempt("group set team --users IN,outt")).stderr).toBe(
      'warning: there is no user "outt" yet. Did you mean "out"?\n',
    );
    expect(await admin.text("group set team --users in")).toMatch(/USERS\nteam .* in$/);
    expect(await admin.attempt("run --group team -- true", outsider)).toMatchObject(refusal("restricted to in"));
    await admin.text("limit set true 2");
    await admin.text("run --group team --concurrency-limit 2 -- true", insider);
    expect(await admin.attempt("run --concurrency-limit 3 -- true", insider)).toMatchObject(refusal("limit true to 3"));
    await admin.text(["group", "set", "team", "--users", ""]);
    await admin.text("run --group team -- true", outsider);
  });

  it("stop following, and are signed out of the dashboard, once they are removed", async () => {
    const leaver = await newUser("leaver --role viewer");
    const id = await admin.text("run --hold -- true");
    const ui = spawn(process.execPath, [BUILT_CLI, "ui", "--no-open", "--json"], {
      env: { SLOTWISE_HOME: harness.home, SLOTWISE_TOKEN: leaver.env.SLOTWISE_TOKEN },
    });
    onTestFinished(() => void ui.kill());
    const { url, link } = JSON.parse((await once(ui.stdout, "data")).toString());
    const whoami = () => fetch(`${url}/v1/whoami`, { headers: { authorization: `Bearer ${link.split("=")[1]}` } });
    expect(await (await whoami()).json()).toMatchObject({ user: "leaver", role: "viewer" });

    const handled = vi.spyOn(harness.handlers, "api");
    const waiting = admin.attempt(`wait ${id}`, leaver);
    await vi.waitFor(() => expect(handled.mock.calls.length).toBeGreaterThan(2), { timeout: 20_000 });
    await admin.text("user remove leaver");
    expect(await waiting).toMatchObject(refusal("HTTP 401"));
    expect((await whoami()).status).toBe(403);
  });
});

describe("money", () => {
  const PROJECT = '=1+1,"x"';

  it("is priced, reported and held to a budget", async () => {
    const spender = await newUser("spender");
    await admin.text("policy set --gpu-price 9 --gpu-price a100=$3600 --fair-share OFF --half-life 2h");
    expect(await admin.json("policy set --gpu-price none")).toEqual({
      fairShare: false,
      halfLife: 7_200,
      gpuPrices: { a100: 3_600 },
    });
    expect(await admin.text("policy show")).toMatch(/^fair share +off\nhalf-life +2h\n.*\$3,600.00 an hour for a100$/);

    await admin.text(["run", "--wait", "--gpus", "1", "--project", PROJECT, "--", "sleep", "0.1"], spender);
    const { rows } = await admin.json("usage --since 1d --by user,project --by gpu-type");
    const row = rows.find(({ user }) => user === "spender");
    expect(row).toMatchObject({ project: PROJECT, gpuType: "a100" });
    expect(row.usd / row.gpuHours).toBeCloseTo(3_600);
    expect(await admin.text("usage --since 1d")).toMatch(/^spender +0.000\d+ +\d+.\d+$.*UTC. Dollars are estimates/ms);
    const sheet = await admin.attempt("usage --since 1d --by project --csv");
    expect(sheet.stdout).toMatch(/^project,gpuHours,usd\n"'=1\+1,""x""",0\.0000?\d+,[\d.]+\n/);
    expect([sheet.stdout, sheet.stderr].map((text) => text.includes("estimates"))).toEqual([false, true]);

    expect(await admin.text("budget set tight --usd 0 --per month --user spender")).toMatch(/user=spender .* spent$/);
    const id = await admin.text("run --gpus 1 -- true", spender);
    expect(await admin.text(`why ${id}`)).toContain("tight");
    await admin.text("budget set tight --gpu-hours 1.5 --per Week --then stop");
    expect((await admin.json("budget list")).budgets).toMatchObject([{ gpuHours: 1.5, per: "week", user: null }]);
    await admin.text(`wait ${id}`);
    await admin.text("budget remove tight");
    expect(await admin.text("budget list")).toContain("No budgets");
  });

  it.each([
    ["--month 2024/2", "2024-02-01", "2024-02-29"],
    ["--since 2024/1/3 --until 2024.01.31", "2024-01-03", "2024-01-31"],
    ["--since 2024-01-03T01:00+02:00 --until 2024-02-01T00:00Z", "2024-01-02", "2024-01-31"],
  ])("is reported in UTC days for %s", async (flags, since, until) => {
    expect(await admin.json(`usage ${flags}`)).toEqual({ since, until, rows: [] });
  });

  it.each([
    ["usage --since 01/02/2024", "with the year first"],
    ["usage --month 2024-01 --since 2024-01-01", "cannot be used with"],
    ["usage --until 2024-01-01", "needs --since"],
    ["usage --by team", "--by team: expected one of"],
    ["usage --csv --json", "not both"],
    ["budget set b --per day", "--usd or --gpu-hours"],
    ["budget set b --usd 1,000 --per day", "no separator"],
    ["budget set b --usd 1", "--per"],
    ["policy set", "nothing to change"],
    ["user set first --share 2 --unset share", "both given"],
    ["status --mine --user first", "cannot be used with"],
  ])("refuses `%s`", async (line, said) => {
    expect(await admin.attempt(line)).toMatchObject(refusal(said));
  });

  it.each([
    ["plain-name", "plain-name"],
    ["+1", "'+1"],
    ["-1", "'-1"],
    ["@SUM(A1)", "'@SUM(A1)"],
    [" =1", "' =1"],
    ["＝1", "'＝1"],
    ["\tx", `"'\tx"`],
    ["a;=1", `"a;'=1"`],
    ["a\n=1", `"a\n'=1"`],
    ['"=1', `"'""=1"`],
    [1e-7, "0.0000001"],
    [null, ""],
  ])("writes %j in CSV as %j", (cell, written) => {
    expect(csv([[cell, 1_000]])).toBe(`${written},1000`);
  });
});
