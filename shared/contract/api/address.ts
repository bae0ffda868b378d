// What the client and a scheduler's link to its peers both read from an API's URL.

export function isLoopback(url: URL): boolean {
  return /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/.test(url.hostname);
}

/** Whether what is sent to it stays private. */
export function isSecure(url: URL): boolean {
  return url.protocol === "https:" || (url.protocol === "http:" && isLoopback(url));
}

/** The Region in one of API Gateway's own host names. */
export function regionIn(url: URL): string | undefined {
  return /\.execute-api\.([a-z\d-]+)\./.exec(url.hostname)?.[1];
}

/** `path` is from `/v1` on. */
export function urlUnder(base: URL, path: string): URL {
  return new URL(`${base.origin}${base.pathname.replace(/(\/v1)?\/*$/, "")}/${path.replace(/^\//, "")}`);
}
