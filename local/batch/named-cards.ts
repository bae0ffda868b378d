import { quote } from "../../shared/contract/errors.ts";
import { HOST_VARIABLES } from "../../shared/contract/protocol.ts";
import { counted } from "../../shared/contract/units.ts";
import { type Card, namesCard } from "../../shared/rules/scheduling/card.ts";
import { type Container, type Plan, variableOf } from "./job.ts";
import { refusal } from "./requests.ts";

/** Pins each node to the cards that its own `CUDA_VISIBLE_DEVICES` names, or else to its share of the job's grant. */
export function pinCards(containers: Container[], cards: Card[]): Pick<Plan, "containers" | "granted"> {
  const granted = cardsIn(containers[0], HOST_VARIABLES.cards, cards) ?? [];
  const shareOf = (node: number): number[] | undefined => {
    if (granted.length === 0) return undefined;
    const each = granted.length / containers.length;
    if (Number.isInteger(each)) return granted.slice(node * each, (node + 1) * each);
    const uneven = `${counted(containers.length, "node")} cannot share ${counted(granted.length, "GPU")} evenly`;
    throw refusal(`${HOST_VARIABLES.cards}=${granted.join(",")}: ${uneven}.`);
  };
  return {
    granted,
    containers: containers.map((container, node) => ({
      ...container,
      pinned: cardsIn(container, "CUDA_VISIBLE_DEVICES", cards) ?? shareOf(node),
    })),
  };
}

function cardsIn(container: Container | undefined, variable: string, cards: Card[]): number[] | undefined {
  const value = variableOf(container, variable);
  if (value === undefined) return undefined;
  const names = /^\s*(-1)?\s*$/.test(value) ? [] : value.split(",").filter((name) => name.trim() !== "");
  const indexes = names.map((name) => {
    const card = cards.find((candidate) => namesCard(name, candidate));
    if (card) return card.index;
    const known = cards.length > 0 ? `Its GPUs are ${cards.map(({ index }) => index).join(",")}.` : "It has none.";
    throw refusal(`${variable}=${quote(value)}: this machine has no GPU ${quote(name.trim())}. ${known}`);
  });
  return [...new Set(indexes)];
}
