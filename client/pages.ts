/** Each page of a list in turn, fetched only when it is wanted. */
export async function* pages<Page extends { cursor: string | null }>(
  fetchPage: (cursor: string | undefined) => Promise<Page>,
  from?: string,
): AsyncGenerator<Page> {
  let cursor = from;
  do {
    const page = await fetchPage(cursor);
    yield page;
    cursor = page.cursor ?? undefined;
  } while (cursor);
}
