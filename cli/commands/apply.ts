import type { Command } from "commander";
import type { Client } from "../../client/index.ts";
import type { ApplyReport } from "../../shared/contract/api/schedule-views.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { applyFileSchema } from "../../shared/contract/schema/apply.ts";
import { connect, jobHostOf } from "../connect.ts";
import { readDocument } from "../files/document.ts";
import { readCertificates } from "../files/read-certificates.ts";
import { examples } from "../help.ts";
import { note, report, wantsJson, warn } from "../output.ts";
import { withCaller } from "../spec/caller.ts";
import { Folders } from "../spec/folders.ts";
import { warnOfHabits } from "../spec/warnings.ts";
import { table } from "../table.ts";

export function register(program: Command): void {
  program
    .command("apply")
    .description("Create or update what a file declares, from groups to budgets")
    .argument("<file>", "YAML or JSON (- for stdin)")
    .option("--dry-run", "Check the file and say what would change")
    .addHelpText("after", examples("apply slotwise.yaml --dry-run", "apply slotwise.yaml"))
    .action(async (file: string, { dryRun }: { dryRun?: boolean }) => {
      const applied = await applyFile(connect(), file, { dryRun });
      report(applied, () => changeTable(applied));
      if (!wantsJson() && dryRun) note("This was a dry run: nothing was changed.");
    });
}

export async function applyFile(
  client: Client,
  file: string,
  options: { dryRun?: boolean } = {},
): Promise<ApplyReport> {
  const host = await jobHostOf(client);
  const folders = new Folders(client, options);
  const declarations = await readDocument(file, applyFileSchema, { ...host, folders });
  await folders.settleDeclarations(declarations);
  const { peers = {}, tasks = {}, schedules = {} } = declarations;
  for (const [name, task] of Object.entries(tasks)) if (!task.caller) tasks[name] = withCaller(task, host);
  for (const [name, { caFile, ...peer }] of Object.entries(peers)) {
    if (caFile && peer.ca) throw new Refusal(`peers.${name}: give ca or caFile, not both`);
    peers[name] = caFile ? { ...peer, ca: readCertificates(caFile) } : peer;
  }
  const applied = await client.apply(declarations, options);
  for (const spec of [...Object.values(tasks), ...Object.values(schedules)]) warnOfHabits(spec, folders);
  for (const warning of applied.warnings ?? []) warn(warning);
  return applied;
}

function changeTable({ changes, teamChanges = [], peerChanges = [] }: ApplyReport): string {
  return table(
    [...teamChanges, ...peerChanges, ...changes],
    [
      { title: "kind", cell: ({ kind }) => kind },
      { title: "name", cell: ({ name }) => name, shrinkTo: 16 },
      { title: "id", cell: (change) => ("id" in change ? String(change.id) : undefined) },
      {
        title: "outcome",
        cell: ({ outcome }) => outcome,
        colour: ({ outcome }) => (outcome === "unchanged" ? "dim" : "green"),
      },
    ],
  );
}
