import type { TablePorts } from "../../ports/table.ts";
import { type Books, balancesOf, EMPTY_BOOKS, entered } from "../../rules/money/books.ts";
import type { Balance } from "../../rules/money/budget.ts";
import { DEFAULT_POLICY, needsBooks, type Policy } from "../../rules/money/policy.ts";
import { standingsIn, userCapsIn } from "../../rules/money/shares.ts";
import type { PoolId } from "../../rules/scheduling/ledger.ts";
import type { Standings } from "../../rules/scheduling/snapshot.ts";
import { readBooks } from "./bill.ts";
import { openCharges } from "./charges.ts";
import { readPolicy } from "./policy.ts";

/** What has been used: by ended attempts in full, and by running ones up to the last accrual. */
export interface Accounts {
  policy: Policy;
  books: Books;
  balances: Balance[];
  standings?: Standings;
  userCaps: Map<PoolId, number>;
  /** How many charges had to be read one by one. */
  unbilled: number;
}

export const NO_ACCOUNTS: Accounts = {
  policy: DEFAULT_POLICY,
  books: EMPTY_BOOKS,
  balances: [],
  userCaps: new Map(),
  unbilled: 0,
};

export async function readAccounts(ports: TablePorts): Promise<Accounts> {
  const policy = await readPolicy(ports);
  if (!needsBooks(policy)) return { ...NO_ACCOUNTS, policy };
  // The charges first, so that one which is billed meanwhile is not missed.
  const open = await openCharges(ports);
  const stored = await readBooks(ports);
  const now = ports.clock.now();
  const fresh = open.filter(({ id }) => !stored.batch.charges.includes(id));
  const books = entered(stored, fresh, policy, now);
  return {
    policy,
    books,
    balances: balancesOf(books, policy, now),
    standings: standingsIn(books, policy),
    userCaps: userCapsIn(policy),
    unbilled: open.length,
  };
}
