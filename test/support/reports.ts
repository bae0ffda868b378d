import { gzipSync } from "node:zlib";

/** A line of `sh` that prints one report. */
export function report(fields: object): string {
  return `printf '%s\\n' '@slotwise ${JSON.stringify(fields).replaceAll("'", "'\\''")}'`;
}

/** An event as CloudWatch numbers it: 56 digits, which grow with its time and then with its place in a batch. */
export function logEvent(timestamp: number, sequence: number, message: string) {
  return { id: String((BigInt(timestamp) << 144n) + (0x5a17n << 64n) + BigInt(sequence)), timestamp, message };
}

/** What a subscription filter invokes its Lambda with. */
export function delivery(logStream: string, logEvents: object[], messageType = "DATA_MESSAGE") {
  const source = { owner: "123456789012", logGroup: "JobLogs", subscriptionFilters: ["Reports"] };
  const data = gzipSync(JSON.stringify({ messageType, ...source, logStream, logEvents })).toString("base64");
  return { awslogs: { data } };
}
