import type { Command } from "commander";
import type { PolicyView } from "../../client/index.ts";
import { Refusal } from "../../shared/contract/errors.ts";
import { ANY_GPU, type PolicyEdit, policyEditSchema } from "../../shared/contract/schema/money.ts";
import { connect } from "../connect.ts";
import { examples } from "../help.ts";
import { report } from "../output.ts";
import { asTyped, checked, choiceOption, parser, splitPair } from "../values.ts";
import { describePolicy } from "../views/money.ts";

type Prices = PolicyEdit["gpuPrices"];

const fields = policyEditSchema.shape;

export function register(program: Command): void {
  const policy = program
    .command("policy")
    .description("Manage fair share and the prices of GPUs")
    .addHelpText("after", examples("policy set --half-life 12h --gpu-price 1.20 --gpu-price h100=4", "policy show"));
  const fairShare = choiceOption(
    "--fair-share <state>",
    "At equal priority, the lightest user goes next (at first: on)",
    ["on", "off"],
  );
  policy
    .command("set")
    .description("Change the given settings")
    .addOption(fairShare.argParser(parser("--fair-share", fields.fairShare)))
    .option(
      "--half-life <duration>",
      "After this long, GPU time counts half towards a place in line (at first: 24h)",
      parser("--half-life", fields.halfLife),
    )
    .option("--gpu-price <[type=]usd>", "Dollars for an hour of one GPU; `none` removes a price (repeatable)", addPrice)
    .addHelpText(
      "after",
      examples("policy set --fair-share off", "policy set --gpu-price a100=2.50 --gpu-price t4=none"),
    )
    .action(async ({ fairShare, halfLife, gpuPrice: gpuPrices }: PolicyEdit & { gpuPrice?: Prices }) => {
      if ((fairShare ?? halfLife ?? gpuPrices) === undefined) {
        throw new Refusal("there is nothing to change. Give --fair-share, --half-life or --gpu-price.");
      }
      show(await connect().policy.set({ fairShare, halfLife, gpuPrices }));
    });
  policy
    .command("show")
    .description("Show the settings")
    .action(async () => show(await connect().policy.get()));
}

function addPrice(text: string, earlier: Prices = {}): Prices {
  const [type, usd] = text.includes("=") ? splitPair("--gpu-price", text, "USD or TYPE=USD") : [ANY_GPU, text];
  const price = { [type.trim()]: usd.trim().toLowerCase() === "none" ? null : usd };
  return { ...earlier, ...checked(asTyped("--gpu-price", text), fields.gpuPrices, price) };
}

function show(policy: PolicyView): void {
  report(policy, () => describePolicy(policy));
}
