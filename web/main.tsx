import { QueryClientProvider } from "@tanstack/preact-query";
import { render } from "preact";
import { queryClient } from "./api/queries.ts";
import { takeToken } from "./api/token.ts";
import { App } from "./app.tsx";
import { ignoreRepeatedPresses } from "./single-press.ts";
import "./styles/base.css";
import "./styles/parts.css";
import "./styles/tables.css";
import "./styles/narrow-tables.css";
import "./styles/feedback.css";
import "./styles/timeline.css";
import "./styles/gpus.css";
import "./styles/run.css";
import "./styles/results.css";
import "./styles/usage.css";

ignoreRepeatedPresses();
takeToken();
// A new link that is pasted into this tab changes only the fragment.
addEventListener("hashchange", () => takeToken() && queryClient.resetQueries());
// A terminal beside the browser does not hide the tab, and whoever comes back from it expects to see its changes.
addEventListener("focus", () => queryClient.refetchQueries({ type: "active", stale: true }, { cancelRefetch: false }));

render(
  <QueryClientProvider client={queryClient}>
    <App />
  </QueryClientProvider>,
  document.body,
);
