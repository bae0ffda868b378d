import { messageOf, Refusal } from "../shared/contract/errors.ts";
import { type Choice, chosenScheduler, describeChoice } from "./contexts/choice.ts";
import { LOCAL } from "./contexts/store.ts";
import { homeFolder } from "./home.ts";
import { invocation } from "./invocation.ts";
import { note, warn } from "./output.ts";

/** The home folder, for a command that works on its files. Refuses if the user means some other scheduler. */
export function homeForFiles(verb: string): string {
  const choice = chosenScheduler();
  if (choice.url === undefined && !choice.context) return homeFolder();
  const here = `For this machine's, give --context ${LOCAL}.`;
  throw notHere(verb, choice, `${here} On AWS, use DynamoDB's point-in-time recovery.`);
}

/** The home folder, for a command that starts or stops its scheduler. Only a flag can mean that of another. */
export function homeToServe(verb: string): string {
  const { url, context = LOCAL } = invocation();
  if (url !== undefined || context !== LOCAL) throw notHere(verb, chosenScheduler(), "Run it on that machine.");
  try {
    const other = chosenScheduler().context;
    if (other) note(`This is for the local scheduler. Other commands go to the context ${other.name}.`);
  } catch (error) {
    warn(messageOf(error));
  }
  return homeFolder();
}

function notHere(verb: string, choice: Choice, advice: string): Refusal {
  return new Refusal(`\`${verb}\` works only on this machine's home folder, and ${describeChoice(choice)}. ${advice}`);
}
