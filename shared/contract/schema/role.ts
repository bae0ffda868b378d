export const ROLES = ["viewer", "member", "admin", "peer"] as const;
export type Role = (typeof ROLES)[number];

/** What a route needs. */
export type Permission = Role | "anyone";

/** A peer is another organisation's scheduler, so it may not even do what a viewer may. */
export const ROLES_WITH: Record<Permission, readonly Role[]> = {
  anyone: ROLES,
  viewer: ["viewer", "member", "admin"],
  peer: ["peer", "member", "admin"],
  member: ["member", "admin"],
  admin: ["admin"],
};
