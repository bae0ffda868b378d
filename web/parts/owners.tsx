import type { VNode } from "preact";
import { useHasUsers } from "../api/viewer.ts";
import { useChoice } from "../navigation.ts";
import { Segments } from "./layout.tsx";

const WHOSE: [string, string][] = [
  ["", "Everyone"],
  ["yes", "Mine"],
];

/** The `mine` of a list's query, and its switch. One person has no use for it, unless a link has turned it on. */
export function useMineFilter(): [true | undefined, VNode | false] {
  const [choice, choose] = useChoice("mine");
  const isOffered = useHasUsers() || choice === "yes";
  return [
    choice === "yes" || undefined,
    isOffered && <Segments key="mine" label="Whose runs" value={choice} options={WHOSE} onChange={choose} />,
  ];
}

export function OwnerCell({ user }: { user: string | null }): VNode {
  return (
    <td class="name owner" title={user ?? undefined}>
      {user && <bdi>{user}</bdi>}
    </td>
  );
}
