/** US dollars, us-east-1 list prices, without free tiers. */
export const PRICES = {
  transition: 0.025 / 1_000,
  writeUnit: 0.625 / 1e6,
  readUnit: 0.125 / 1e6,
  invocation: 0.2 / 1e6,
  gigabyteSecond: 0.0000166667,
  apiRequest: 1 / 1e6,
  logByte: 0.5 / 1024 ** 3,
};

/** Assumed, since nothing here runs on Lambda: 1 GB for 200 ms an invocation. */
const GIGABYTE_SECONDS = 0.2;

export const INVOCATION = PRICES.invocation + GIGABYTE_SECONDS * PRICES.gigabyteSecond;
