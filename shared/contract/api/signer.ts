// Apart from the signing itself, so that the client's published types need none of its packages.

export type Headers = Record<string, string>;

/** Gives the headers with the signature among them. */
export type Signer = (method: string, url: URL, headers: Headers, body?: string | Uint8Array) => Promise<Headers>;
