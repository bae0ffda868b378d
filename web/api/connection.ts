import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../shared/contract/units.ts";

/** A scheduler that is suspended or overloaded refuses nothing, so only the wait tells. */
const LONGEST_SILENCE = 6 * SECOND;

interface Connection {
  /** When the oldest request that is overdue was sent. */
  silentSince?: number;
  /** The latest request to end did not reach the scheduler. */
  isAway: boolean;
}

const overdue = new Set<{ sentAt: number }>();
const listeners = new Set<(connection: Connection) => void>();
let connection: Connection = { isAway: false };

function update(isAway: boolean): void {
  const silentSince = [...overdue][0]?.sentAt;
  if (silentSince === connection.silentSince && isAway === connection.isAway) return;
  connection = { silentSince, isAway };
  for (const listener of listeners) listener(connection);
}

/** Whether this HTTP status, or 0 for none, means that the scheduler was not reached. */
export function isOutage(status: number): boolean {
  return [0, 502, 503, 504].includes(status);
}

/** Notes that a request is on its way. Call the result with its status when it has ended. */
export function watchRequest(mayWaitForPeer: boolean): (status: number) => void {
  const request = { sentAt: Date.now() };
  const timer = setTimeout(
    () => {
      overdue.add(request);
      update(connection.isAway);
    },
    LONGEST_SILENCE * (mayWaitForPeer ? 3 : 1),
  );
  return (status) => {
    clearTimeout(timer);
    overdue.delete(request);
    update(isOutage(status));
  };
}

export function useConnection(): Connection {
  const [current, setCurrent] = useState(connection);
  useEffect(() => {
    setCurrent(connection);
    listeners.add(setCurrent);
    return () => listeners.delete(setCurrent);
  }, []);
  return current;
}
