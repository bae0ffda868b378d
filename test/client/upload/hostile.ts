import { Header } from "tar/header";

/** Archives that the packer never makes, each of which would write `escaped` into the folder `outside`. */
export function escapingArchives(outside: string): Buffer[] {
  const tar = (...entries) =>
    Buffer.concat([
      ...entries.map((entry) => {
        const block = Buffer.alloc(512);
        new Header({ type: "File", mode: 0o644, size: 0, mtime: new Date(0), ...entry }).encode(block);
        return block;
      }),
      Buffer.alloc(1024),
    ]);
  const link = (linkpath) => ({ path: "link", type: "SymbolicLink", linkpath });
  return [
    tar({ path: `${"../".repeat(8)}${outside.slice(1)}/escaped` }),
    tar({ path: `${outside}/escaped` }),
    tar(link(outside), { path: "link/escaped" }),
    tar(link(`${outside}/escaped`), { path: "link" }),
  ];
}
