// Each rule is `never` when it holds, and otherwise says what broke, which tsc then quotes.

export type Holds<Breaks extends never> = Breaks;

/** What callers pass in. */
export type Input<Released, Today> = Spelled<
  ([Released] extends [Today] ? never : "no longer takes all that it did") | Lost<Released, Today>
>;

/** What callers get back. */
export type Output<Released, Today> = Spelled<
  ([Today] extends [Released] ? never : "may now be what the release does not expect") | Lost<Released, Today>
>;

/** Makes tsc print a union's members, and not the rule's name. */
type Spelled<T> = [T] extends [infer Members] ? Members : never;

/** What a function gives in the end. */
export type Result<F> = F extends (...args: never) => infer R
  ? R extends AsyncIterable<infer Item>
    ? { yields: Item }
    : R extends Promise<infer Value>
      ? { resolves: Value }
      : R
  : never;

/** Assignability does not miss an optional field that is gone, so this looks for each, six levels down. */
type Lost<Released, Today, Path extends string = "", Depth extends 0[] = []> = Depth["length"] extends 6
  ? never
  : IsSame<Released, Today> extends true
    ? never
    : unknown extends Today
      ? never
      : LostFields<Records<Released>, Records<Today>, Path, [...Depth, 0]>;

type LostFields<Released, Today, Path extends string, Depth extends 0[], Key = Keys<Released>> = Key extends string
  ? Key extends Keys<Today>
    ? Lost<Field<Released, Key>, Field<Today, Key>, `${Path}.${string extends Key ? "*" : Key}`, Depth>
    : `${Path}.${Key} is gone`
  : never;

type IsSame<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;

/** The objects of a union, with those in its arrays. */
type Records<T> = T extends readonly (infer Item)[]
  ? Extract<Item, object>
  : T extends (...args: never) => unknown
    ? never
    : Extract<T, object>;

type Keys<T> = T extends unknown ? keyof T : never;

type Field<T, Key> = T extends unknown ? (Key extends keyof T ? T[Key] : never) : never;
