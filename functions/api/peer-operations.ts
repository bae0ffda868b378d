import type { newsRoutes } from "../../shared/contract/api/hosted-routes.ts";
import type { peerRoutes } from "../../shared/contract/api/peer-routes.ts";
import { checkPeer } from "../../shared/usecases/peers/check.ts";
import { addPeer, listPeers, removePeer } from "../../shared/usecases/peers/directory.ts";
import { hearNews } from "../../shared/usecases/peers/news.ts";
import type { Operations } from "./operation.ts";

export const peerOperations: Operations<typeof peerRoutes & typeof newsRoutes> = {
  listPeers: async (context, { principal }) => ({ peers: await listPeers(context, principal) }),
  addPeer: (context, { params, body }) => addPeer(context, params.name, body),
  checkPeer: (context, { params }) => checkPeer(context, params.name),
  removePeer: (context, { params, query }) => removePeer(context, params.name, query),
  tellNews: (context, { body }) => hearNews(context, body.from, body.runs).then(() => ({})),
};
