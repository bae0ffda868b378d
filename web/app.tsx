import type { VNode } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { Link, Route, Switch, useLocation } from "wouter-preact";
import { useInfo, useWhoami } from "./api/queries.ts";
import { ViewerContext } from "./api/viewer.ts";
import { EnvironmentPage } from "./pages/environment.tsx";
import { GroupsPage } from "./pages/groups.tsx";
import { OverviewPage } from "./pages/overview.tsx";
import { RunPage } from "./pages/run.tsx";
import { QueuePage, RunsPage } from "./pages/runs.tsx";
import { SchedulePage, SchedulesPage } from "./pages/schedules.tsx";
import { UsagePage } from "./pages/usage.tsx";
import { Header } from "./parts/header.tsx";
import { Notices } from "./parts/notices.tsx";
import { Refused, useRefusal } from "./parts/refused.tsx";
import { Empty, Loaded } from "./parts/states.tsx";

export function App(): VNode {
  const info = useInfo();
  const whoami = useWhoami();
  const refusal = useRefusal(whoami);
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
    <ViewerContext.Provider value={whoami.data}>
      <Header viewer={refusal ? undefined : whoami.data} />
      <main ref={main} tabIndex={-1}>
        {refusal ? (
          <Refused error={refusal} />
        ) : fault ? (
          <Empty title="This page could not be drawn" hint={String(fault)} />
        ) : (
          <Loaded<unknown> query={whoami.data ? info : whoami}>{() => <Pages />}</Loaded>
        )}
      </main>
      <Notices />
    </ViewerContext.Provider>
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
      <Route path="/usage" component={UsagePage} />
      <Route>
        <Empty title="There is no such page">
          <Link href="/">Go to the timeline</Link>
        </Empty>
      </Route>
    </Switch>
  );
}
