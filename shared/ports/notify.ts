import { messageOf } from "../contract/errors.ts";
import type { Notification } from "../contract/protocol.ts";
import type { Services } from "./services.ts";

/** Tells the topic's subscribers: people get the text, and programs get JSON. Nothing may depend on it, so it never throws. */
export async function notify(services: Services, notification: Notification): Promise<void> {
  try {
    await services.sns.publish({
      TopicArn: services.settings.topicArn,
      // SNS takes fewer than 100 characters, without line breaks or control characters.
      Subject: notification.subject.replace(/[^ -~]/gu, "?").slice(0, 99),
      MessageStructure: "json",
      Message: JSON.stringify({ default: JSON.stringify(notification), email: notification.text }),
    });
  } catch (error) {
    services.log.error(`could not notify about ${notification.kind} ${notification.id}: ${messageOf(error)}`);
  }
}
