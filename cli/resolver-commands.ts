import { Refusal } from "../shared/contract/errors.ts";
import { partKey } from "../shared/contract/schema/fields.ts";
import { asTyped, checked, splitPair } from "./values.ts";

const FLAG = "--resolver-command";

/** Reads one `serve --resolver-command NAME=CMD` on top of the earlier ones. */
export function addResolverCommand(text: string, earlier: Record<string, string> = {}): Record<string, string> {
  const label = asTyped(FLAG, text);
  const [given, command] = splitPair(FLAG, text, "NAME=COMMAND");
  const name = checked(label, partKey, given.trim());
  if (command.trim() === "") throw new Refusal(`${label}: expected NAME=COMMAND`);
  if (Object.hasOwn(earlier, name)) throw new Refusal(`${label}: the name ${name} is given twice`);
  return { ...earlier, [name]: command };
}
