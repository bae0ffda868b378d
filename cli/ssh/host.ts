import { matching } from "../../shared/contract/schema/fields.ts";

// No part starts with "-" or has a shell's characters, since a ProxyCommand may be given them.
const USER = /(\w[\w.@-]*@)?/.source;
const HOST = /\w[\w.-]*/.source;
const IPV6 = /[\da-f]*:[\da-f]*:[\da-f:.]*/.source;

export const sshHost = matching(
  new RegExp(`^(${USER}(${HOST}|${IPV6})|ssh://${USER}(${HOST}|\\[${IPV6}\\])(:\\d{1,5})?)$`, "i"),
  "HOST, USER@HOST or ssh://USER@HOST:PORT. Put ssh's options in ~/.ssh/config",
);
