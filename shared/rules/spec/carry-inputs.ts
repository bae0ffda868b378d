import type { Party, Spec } from "../../contract/schema/spec.ts";
import { fill, filledSpec } from "./templates.ts";

/**
 * A step's spec for use outside its pipeline. Braces in a value that was put into the text would be filled there,
 * so each value becomes a parameter, which is filled once.
 */
export function withInputsAsParams(spec: Spec, inputs: Record<string, string>): Spec {
  const carried = Object.entries(inputs).map(([name, text], at) => ({ name, text, param: `slotwise.input.${at}` }));
  if (carried.length === 0) return spec;
  const values = {
    params: {},
    inputs: Object.fromEntries(carried.map(({ name, param }) => [name, `{{param.${param}}}`])),
  };
  const renamed = ({ params, ...party }: Party): Party => ({
    ...filledSpec(party, values),
    ...(params && {
      params: Object.fromEntries(Object.entries(params).map(([name, text]) => [name, fill(text, values)])),
    }),
  });
  const parties = Object.entries(spec.parties ?? {}).map(([name, party]) => [name, renamed(party)]);
  return {
    ...filledSpec(spec, values),
    ...(spec.parties && { parties: Object.fromEntries(parties) }),
    params: { ...spec.params, ...Object.fromEntries(carried.map(({ param, text }) => [param, text])) },
  };
}
