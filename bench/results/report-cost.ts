import { bounds } from "../../shared/contract/bounds.ts";
import { Chance } from "../../test/simulation/chance.ts";
import { printTable } from "../measure.ts";
import { INVOCATION, PRICES } from "../prices.ts";
import { fill, queued, spec } from "../virtual/queue.ts";

const NAMES = ["acc", "loss", "val_acc", "val_loss", "lr"];
/** CloudWatch counts these for each line, beside its text. */
const BYTES_PER_LINE = 26;

/** The delivery that brings each series of a trial in a sweep with a goal up to `points`. */
export async function countDelivery(metrics: number, points: number, reports: number) {
  const deployment = await queued(1, [spec({ count: 2, goal: "max:acc" })]);
  await fill(deployment, 1);
  const { next } = new Chance(1);
  const lines = Array.from({ length: points }, (_, index) => {
    const values = Object.fromEntries(NAMES.slice(0, metrics).map((name) => [name, next()]));
    return `@slotwise ${JSON.stringify({ step: index + 1, ...values })}`;
  });
  const print = (some: string[]): Promise<void> =>
    deployment.run(() => deployment.logs.print(deployment.batch.started[0]?.stream ?? "", some));
  await print(lines.slice(0, -reports));
  const counts = await deployment.count(() => print(lines.slice(-reports)));
  const logBytes = lines.slice(-reports).reduce((sum, line) => sum + line.length + BYTES_PER_LINE, 0);
  return { ...counts, logBytes };
}

export async function measureReportCost(): Promise<void> {
  const rows: (string | number)[][] = [];
  for (const metrics of [1, NAMES.length]) {
    for (const [points, reports] of [
      [10, 1],
      [bounds.seriesPoints, 1],
      [bounds.seriesPoints, 100],
    ] as const) {
      const { tableCalls, readUnits, writeUnits, logBytes } = await countDelivery(metrics, points, reports);
      const table = readUnits * PRICES.readUnit + writeUnits * PRICES.writeUnit;
      const parts = [INVOCATION, table, logBytes * PRICES.logByte].map((dollars) => (dollars * 1e6) / reports);
      const total = parts.reduce((sum, part) => sum + part);
      rows.push([metrics, points, reports, tableCalls, readUnits, writeUnits, ...parts, total]);
    }
  }
  printTable("One delivery of reports on AWS, and US dollars for a million reports", [
    [
      "Metrics",
      "Points",
      "Reports",
      "Table calls",
      "Read units",
      "Write units",
      "Lambda",
      "DynamoDB",
      "Logs",
      "In all",
    ],
    ...rows,
  ]);
}
