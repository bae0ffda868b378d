// Not a cookie, which would also be sent to every other port of this machine.
const KEY = "slotwise-token";

/** Moves the token from the address into storage, where other tabs find it. Says whether there was one. */
export function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  localStorage.setItem(KEY, token);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

export function storedToken(): string {
  return encodeURIComponent(localStorage.getItem(KEY) ?? "");
}
