// Stands in front of a host, and stops time at the first order to start a job: before the host gets it, or before the
// initiator gets the answer. It then prints "held", and drops all requests until a line comes on stdin.
import { readFileSync } from "node:fs";
import { createServer, request } from "node:https";

const [address, port, hostPort, certFile, keyFile, lost] = process.argv.slice(2);
const [cert, key] = [readFileSync(certFile), readFileSync(keyFile)];
let state = "armed";
process.stdin.once("data", () => {
  state = "spent";
});

createServer({ cert, key }, (incoming, outgoing) => {
  if (state === "holding") return;
  const isTheStart = state === "armed" && incoming.url.endsWith("/start");
  if (isTheStart) state = "holding";
  if (isTheStart && lost === "order") return console.log("held");
  const { method, url: path, headers } = incoming;
  const forwarded = request({ host: address, port: hostPort, ca: cert, agent: false, method, path, headers });
  forwarded.on("error", () => outgoing.destroy());
  forwarded.on("response", (answer) => {
    if (isTheStart) console.log("held");
    else answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
  });
  incoming.pipe(forwarded);
}).listen(port, address, () => console.log("ready"));
