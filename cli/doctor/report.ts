import type { Finding } from "../../shared/contract/api/health-routes.ts";
import { counted } from "../../shared/contract/units.ts";
import { markFailed } from "../exit.ts";
import { type Colour, colours, report, safe } from "../output.ts";

const COLOURS: Record<Finding["status"], Colour> = { ok: "green", warning: "yellow", problem: "red", unknown: "cyan" };

/** Prints them, and fails the command if there is a problem or a check could not be made. */
export function reportFindings(result: { findings: Finding[] }): void {
  const healthy = result.findings.every(({ status }) => status === "ok" || status === "warning");
  report({ healthy, ...result }, () => describe(result.findings));
  if (!healthy) markFailed();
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
