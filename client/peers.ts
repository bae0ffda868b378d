import type { Call, Input } from "./call.ts";

export function peerMethods(call: Call) {
  return {
    peers: {
      list: async () => (await call("listPeers")).peers,
      /** Adds a peer, or replaces its address and credentials. `tokenFile` is a path on the scheduler's machine. */
      add: (name: string, address: Input<"addPeer">["body"]) => call("addPeer", { params: { name }, body: address }),
      check: (name: string) => call("checkPeer", { params: { name } }),
      /** With `force`, even if live runs need it. */
      remove: (name: string, query: { force?: boolean } = {}) => call("removePeer", { params: { name }, query }),
    },
  };
}
