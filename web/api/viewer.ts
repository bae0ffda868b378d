import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { RouteName } from "../../shared/contract/api/routes.ts";
import { may, mayUseGroup, type Owned } from "../../shared/rules/people/access.ts";
import { permissionOf } from "./call.ts";
import { usePolled, type Viewer } from "./queries.ts";

/** Absent until the scheduler has said who is looking. No page is drawn before that. */
export const ViewerContext = createContext<Viewer | undefined>(undefined);

/** Until a user has been added, the pages say nothing of people. */
export function useHasUsers(): boolean {
  return useContext(ViewerContext)?.hasUsers === true;
}

/** Whether the viewer may call a route and, with `thing`, do so to that. The API decides by the same rule. */
export function useMay(): (route: RouteName, thing?: Owned) => boolean {
  const viewer = useContext(ViewerContext) ?? {};
  return (route, thing) => may(viewer, permissionOf(route), thing);
}

/** Whether the viewer may put work into a group, as a rerun or an edit does. Only a member's answer depends on the group. */
export function useMayUseGroup(group: string | undefined): boolean {
  const viewer = useContext(ViewerContext) ?? {};
  const depends = group !== undefined && mayUseGroup(viewer, undefined) && !mayUseGroup(viewer, []);
  const groups = usePolled("listGroups", {}, { enabled: depends, slowness: 10 }).data?.groups;
  if (depends && !groups) return false;
  return mayUseGroup(viewer, groups?.find(({ name }) => name === group)?.users);
}
