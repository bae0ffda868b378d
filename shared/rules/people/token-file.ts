import { Refusal } from "../../contract/errors.ts";
import { isToken } from "../../contract/token.ts";
import { decodeText } from "../decode-text.ts";

export const MOST_TOKEN_BYTES = 4_096;

/** The token in a file or a secret, however it was saved. `place` is for messages, as in "the token file F". */
export function tokenIn(place: string, bytes: Buffer): string {
  const token = decodeText(place, bytes).trim();
  if (isToken(token)) return token;
  const fault = token === "" ? "is empty. It should hold" : "should hold nothing but";
  throw new Refusal(`${place} ${fault} the token that \`slotwise user add\` printed.`);
}
