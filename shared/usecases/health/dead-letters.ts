import { awsDomain, type Settings } from "../../contract/settings.ts";
import { counted } from "../../contract/units.ts";
import type { AccountService } from "../../ports/services.ts";
import { ok, problem, type Result } from "../../rules/finding.ts";

export async function checkDeadLetters(account: AccountService, { deadLetterArn, aws }: Settings): Promise<Result[]> {
  const url = `https://sqs.${aws.region}.${awsDomain(aws)}/${aws.account}/${deadLetterArn.split(":").at(-1)}`;
  const { Attributes } = await account.getQueueAttributes({
    QueueUrl: url,
    AttributeNames: ["ApproximateNumberOfMessages"],
  });
  const count = Number(Attributes?.ApproximateNumberOfMessages);
  if (Number.isNaN(count)) throw new Error("SQS gave no count");
  if (count === 0) return [ok("No firing was left undelivered.")];
  const sqs = (verb: string): string => `\`aws sqs ${verb} --queue-url ${url} --region ${aws.region}\``;
  const mend = `Read them with ${sqs("receive-message")}, make up for them with \`slotwise schedule backfill\`, then ${sqs("purge-queue")}.`;
  return [problem(`The dead-letter queue holds ${counted(count, "firing")} that could not be handled.`, mend)];
}
