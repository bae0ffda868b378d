import { messageOf } from "../contract/errors.ts";
import type { Notification } from "../contract/protocol.ts";
import type { Ports } from "./ports.ts";

/** Tells the topic's subscribers: people get the text, and programs get JSON. Nothing may depend on it, so it never throws. */
export async function notify(ports: Ports, notification: Notification): Promise<void> {
  try {
    await ports.sns.publish({
      TopicArn: ports.settings.topicArn,
      // SNS takes fewer than 100 characters, without line breaks or control characters.
      Subject: notification.subject.replace(/[^ -~]/gu, "?").slice(0, 99),
      MessageStructure: "json",
      Message: JSON.stringify({ default: JSON.stringify(notification), email: notification.text }),
    });
  } catch (error) {
    ports.log.error(`could not notify about ${notification.kind} ${notification.id}: ${messageOf(error)}`);
  }
}
