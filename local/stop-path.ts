/** Outside `/v1`, because only the local scheduler can be stopped. Unlike a signal, it cannot hit a reused pid. */
export const STOP_PATH = "/local/stop";
