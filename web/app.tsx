import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { Link, Route, Switch, useLocation } from "wouter-preact";
import { ApiError } from "./api/call.ts";
import { useInfo } from "./api/queries.ts";
import { EnvironmentPage } from "./pages/environment.tsx";
import { GroupsPage } from "./pages/groups.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { RunPage } from "./pages/run.tsx";
import { QueuePage, RunsPage } from "./pages/runs.tsx";
import { SchedulePage, SchedulesPage } from "./pages/schedules.tsx";
import { Header } from "./parts/header.tsx";
import { Notices } from "./parts/notices.tsx";
import { Empty, Loaded } from "./parts/states.tsx";

export function App(): VNode {
  const info = useInfo();
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const [fault, clearFault] = useErrorBoundary();
  // As after a page load, the keyboard and a screen reader go on from the top of what is new.
  useEffect(() => {
    if (fault) clearFault();
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);

  return (
    <>
      <Header />
      <main ref={main} tabIndex={-1}>
        {info.error instanceof ApiError && info.error.status === 401 ? (
          <Empty
            title="This browser is not signed in"
            hint="Open the link that `slotwise ui` printed. Each start makes a new one."
          />
        ) : fault ? (
          <Empty title="This page could not be drawn" hint={String(fault)} />
        ) : (
          <Loaded query={info}>{() => <Pages />}</Loaded>
        )}
      </main>
      <Notices />
    </>
  );
}

function Pages(): VNode {
  return (
    <Switch>
      <Route path="/" component={OverviewPage} />
      <Route path="/queue" component={QueuePage} />
      <Route path="/runs" component={RunsPage} />
      <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
      <Route path="/schedules" component={SchedulesPage} />
      <Route path="/schedules/:name">{({ name }) => <SchedulePage key={name} name={name} />}</Route>
      <Route path="/groups" component={GroupsPage} />
      <Route path="/environment" component={EnvironmentPage} />
      <Route>
        <Empty title="There is no such page">
          <Link href="/">Go to the timeline</Link>
        </Empty>
      </Route>
    </Switch>
  );
}
