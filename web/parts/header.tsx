import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Link, useLocation } from "wouter-preact";
import { useInfo, type Viewer } from "../api/queries.ts";
import { runPath } from "../navigation.ts";

const PAGES = [
  ["Timeline", "/"],
  ["Queue", "/queue"],
  ["Runs", "/runs"],
  ["Schedules", "/schedules"],
  ["Groups", "/groups"],
  ["Environment", "/environment"],
  ["Usage", "/usage"],
] as const;

export function Header({ viewer }: { viewer?: Viewer }): VNode {
  const [path, navigate] = useLocation();
  const info = useInfo().data;
  const search = useRef<HTMLInputElement>(null);

  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const isTyping = event.target instanceof Element && event.target.closest("input, select, textarea, dialog");
      if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
      const page = PAGES[Number(event.key) - 1];
      if (page) navigate(page[1]);
      else if (event.key === "/") search.current?.focus();
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, [navigate]);

  const openRun = (event: Event) => {
    event.preventDefault();
    const id = search.current?.value.trim().replace(/^#/, "");
    if (id) navigate(runPath(encodeURIComponent(id)));
    search.current?.form?.reset();
  };

  return (
    <header class="top">
      <div class="brand">
        <img src="/icon.svg" alt="" width="20" height="20" />
        <strong>Slotwise</strong>
        {info && <span class="tag">{info.hostProcesses ? "local" : info.deployment}</span>}
      </div>
      <nav aria-label="Pages">
        {PAGES.map(([title, href], index) => (
          <Link
            key={href}
            href={href}
            aria-keyshortcuts={String(index + 1)}
            aria-current={path === href || path.startsWith(`${href}/`) ? "page" : undefined}
          >
            {title}
          </Link>
        ))}
      </nav>
      {viewer?.hasUsers && <SignedIn {...viewer} />}
      <form onSubmit={openRun}>
        <input ref={search} aria-label="Go to run" aria-keyshortcuts="/" placeholder="Go to run   /" size={12} />
      </form>
      <ThemeChoice />
    </header>
  );
}

function SignedIn({ user, caller, role }: Viewer): VNode {
  return (
    <p class="signed-in" title={caller ?? undefined}>
      <span class="unseen">Signed in as </span>
      <bdi>{user ?? caller}</bdi> <span class="tag">{role}</span>
    </p>
  );
}

const THEME_KEY = "slotwise-theme";

function ThemeChoice(): VNode {
  const [theme, setTheme] = useState(localStorage.getItem(THEME_KEY) ?? "auto");
  useLayoutEffect(() => {
    document.documentElement.dataset.theme = theme;
    localStorage.setItem(THEME_KEY, theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="auto">Auto</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}
