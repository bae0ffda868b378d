import type { Command } from "commander";
import type { PeerView } from "../../client/index.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { name as nameSchema } from "../../shared/contract/schema/fields.ts";
import { peerSchema } from "../../shared/contract/schema/peer.ts";
import { typedPath } from "../absolute-path.ts";
import { connect, runsOnThisMachine } from "../connect.ts";
import { adoptTokenFile } from "../contexts/token-file.ts";
import { reportFindings } from "../doctor/report.ts";
import { readCertificates } from "../files/read-certificates.ts";
import { examples } from "../help.ts";
import { invocation } from "../invocation.ts";
import { note, report, safe, warn } from "../output.ts";
import { table } from "../table.ts";
import { parser } from "../values.ts";

interface AddFlags {
  url: string;
  tokenFile?: string;
  tokenSecret?: string;
  roleArn?: string;
  externalId?: string;
  caFile?: string;
}

export function register(program: Command): void {
  const peer = program
    .command("peer")
    .description("Manage peers: other schedulers that run parties and overflow for this one")
    .addHelpText(
      "after",
      examples("peer add lab --url https://gpu.example.com:8470 --token-file lab.token", "peer check lab"),
    );
  const named = (verb: string, description: string) =>
    peer.command(verb).description(description).argument("<name>", "The peer", parser("peer", nameSchema));
  const { tokenSecret, roleArn, externalId } = peerSchema.shape;

  named("add", "Add a peer, or replace its address and credentials")
    .requiredOption("--url <url>", "The peer's address")
    .option("--token-file <file>", "A file on the scheduler's machine, with the token that the peer's admin gave you")
    .option(
      "--token-secret <ref>",
      "That token in Secrets Manager, by name or ARN",
      parser("--token-secret", tokenSecret),
    )
    .option("--role-arn <arn>", "The role to assume, for a peer on AWS", parser("--role-arn", roleArn))
    .option("--external-id <id>", "The external id that the role asks for", parser("--external-id", externalId))
    .option("--ca-file <file>", "The certificates to trust for it, as PEM (default: the system's)")
    .addHelpText(
      "after",
      examples(
        "peer add lab --url https://gpu.example.com:8470 --token-file lab.token --ca-file lab.pem",
        "peer add cloud --url https://ID.execute-api.REGION.amazonaws.com --role-arn ARN --external-id ID",
      ),
    )
    .action(add);
  peer
    .command("list")
    .description("List peers")
    .action(async () => {
      const peers = await connect().peers.list();
      report({ peers }, () => peerTable(peers) || "No peers. Add one with `slotwise peer add NAME`.");
    });
  named("check", "Try a peer's address, certificate, credentials, version and clock").action(async (name: string) => {
    reportFindings(await connect().peers.check(name));
  });
  named("remove", "Remove a peer that no live run needs, and take it out of groups' overflow")
    .option("--force", "Even if runs need it: they fail here, and their jobs may go on there")
    .action(async (name: string, { force }: { force?: boolean }) => {
      const removal = await connect().peers.remove(name, { force });
      report(removal, () => `Removed ${name}.`);
      for (const warning of removal.warnings ?? []) warn(warning);
    });
}

async function add(name: string, flags: AddFlags, command: Command): Promise<void> {
  const { url, tokenSecret, roleArn, externalId, caFile } = flags;
  if ([flags.tokenFile, tokenSecret, roleArn].filter((given) => given !== undefined).length !== 1)
    throw new Refusal("give one of --token-file, --token-secret and --role-arn");
  if (externalId && !roleArn) throw new Refusal("--external-id goes only with --role-arn");
  // This command's --url is the peer's. One before the verb still names the scheduler.
  invocation().url = command.parent?.optsWithGlobals<{ url?: string }>().url;
  const client = connect();
  const ca = caFile === undefined ? undefined : readCertificates(typedPath(caFile));
  let { tokenFile } = flags;
  if (tokenFile !== undefined && (await runsOnThisMachine(client))) {
    tokenFile = typedPath(tokenFile);
    if (adoptTokenFile(tokenFile)) note(`Others had rights to ${safe(tokenFile)}. Now only its owner has.`);
  }
  const added = await client.peers.add(name, { url, tokenFile, tokenSecret, roleArn, externalId, ca });
  report(added, () => `${added.replaced ? "Replaced" : "Added"} ${name}.`);
  for (const warning of added.warnings ?? []) warn(warning);
}

function peerTable(peers: PeerView[]): string {
  return table(peers, [
    { title: "peer", cell: ({ name }) => name },
    { title: "url", cell: ({ url }) => url, shrinkTo: 24 },
    { title: "id", cell: ({ id }) => id?.slice(0, 8) ?? "no answer yet" },
    { title: "credentials", cell: (peer) => peer.tokenFile ?? peer.tokenSecret ?? peer.roleArn, shrinkTo: 16 },
  ]);
}
