import type { Command } from "commander";
import type { Finding } from "../../shared/contract/api/health-routes.ts";
import { counted } from "../../shared/contract/units.ts";
import { markFailed } from "../exit.ts";
import { examples } from "../help.ts";
import { type Colour, colours, report, safe } from "../output.ts";

const COLOURS: Record<Finding["status"], Colour> = { ok: "green", warning: "yellow", problem: "red", unknown: "cyan" };

export function register(program: Command): void {
  program
    .command("doctor")
    .description("Check this machine or a deployment, and say how to mend what is wrong")
    .addHelpText("after", "\nIt exits with 1 if there is a problem, or if a check could not be made.")
    .addHelpText("after", examples("doctor", "doctor --url https://ID.execute-api.REGION.amazonaws.com --json"))
    .action(async () => {
      const { examine } = await import("../doctor/examine.ts");
      const findings = await examine();
      const healthy = findings.every(({ status }) => status === "ok" || status === "warning");
      report({ healthy, findings }, () => describe(findings));
      if (!healthy) markFailed();
    });
}

function describe(findings: Finding[]): string {
  const paint = colours();
  const width = Math.max(...findings.map(({ check }) => check.length));
  const lines = findings.flatMap(({ check, status, summary, mend }) => [
    `${paint[COLOURS[status]](status.padEnd(7))}  ${safe(check).padEnd(width)}  ${safe(summary)}`,
    ...(mend === null ? [] : [`${" ".repeat(width + 11)}${paint.dim("→")} ${safe(mend)}`]),
  ]);
  const tally = (status: Finding["status"], noun: string, ending = ""): string[] => {
    const count = findings.filter((finding) => finding.status === status).length;
    return count > 0 ? [counted(count, noun) + ending] : [];
  };
  const counts = [
    ...tally("problem", "problem"),
    ...tally("unknown", "check", " not made"),
    ...tally("warning", "warning"),
  ];
  return [...lines, "", `${counts.join(", ") || "All is well"}.`].join("\n");
}
