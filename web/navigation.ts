import { useEffect } from "preact/hooks";
import { useSearchParams } from "wouter-preact";

/** Ends the name under which the address holds a list's page. */
export const PAGE_SUFFIX = "page";

/** A choice that lives in the address, so that a link brings it back. "" is the default. Lists start over with it. */
export function useChoice(name: string): [string, (value: string) => void] {
  const [search, setSearch] = useSearchParams();
  const choose = (value: string) => {
    const next = new URLSearchParams(
      [...new URLSearchParams(location.search)].filter(([key]) => !key.endsWith(PAGE_SUFFIX)),
    );
    if (value === "") next.delete(name);
    else next.set(name, value);
    setSearch(next, { replace: true });
  };
  return [search.get(name) ?? "", choose];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Slotwise`;
  }, [title]);
}

export function runPath(id: string, attempt?: number): string {
  return `/runs/${id}${attempt ? `?attempt=${attempt}` : ""}`;
}
