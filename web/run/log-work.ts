import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../shared/contract/errors.ts";
import { number } from "../format.ts";
import type { Walk } from "./log-reader.ts";

export interface LogWork {
  /** How far it has come, or how it ended. */
  status: string;
  /** Set while it goes on. */
  stop?: () => void;
  /** `work` may answer with a sentence. Nothing is started while other work goes on. */
  start(doing: string, work: (walk: Walk) => Promise<unknown>): void;
}

/** What the user has asked of a log, which for a long one takes a while. Leaving the page stops it. */
export function useLogWork(): LogWork {
  const [status, setStatus] = useState("");
  const running = useRef<AbortController>();
  const stop = () => running.current?.abort();
  useEffect(() => stop, []);

  async function start(doing: string, work: (walk: Walk) => Promise<unknown>): Promise<void> {
    if (running.current) return;
    running.current = new AbortController();
    const { signal } = running.current;
    let read = 0;
    const onPage: Walk["onPage"] = ({ lines }) => {
      read += lines;
      setStatus(`${doing}… ${number(read)} lines so far.`);
    };
    setStatus(`${doing}…`);
    const outcome = await work({ signal, onPage }).catch((error) => `${doing} failed: ${messageOf(error)}`);
    running.current = undefined;
    setStatus(signal.aborted ? "Stopped." : typeof outcome === "string" ? outcome : "");
  }

  return { status, stop: running.current && stop, start };
}
