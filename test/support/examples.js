/** Imports the shipped presets into a test's server. */
export async function importExamples(h) {
  const { status, text } = await h.request('POST', '/v1/library', { body: await h.get('/v1/library/examples') });
  if (status >= 300) throw new Error(`The import answered ${status}: ${text}`);
}
