import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import type { ImportView } from '../../api/schemas/library.js';
import { checkSourceSize, parseBundle, shareFetchError, shareJsonUrl } from '../../text/bundle-source.js';
import { importResult, singular, versionCount } from '../../text/presets.js';
import { constraintTags, MUST_BE_PUSHED } from '../../text/terms.js';
import { visible, visibleLine } from '../../text/visible.js';
import { call } from '../client/api.js';
import { causeOf, send } from '../client/http.js';
import { CommandError } from '../exit.js';
import { optionLines } from '../render/contract-view.js';
import { safeJson } from '../render/control-characters.js';
import { styled } from '../render/layout.js';

interface Options {
  examples?: boolean;
  update?: boolean;
  preview?: boolean;
  yes?: boolean;
  json?: boolean;
}

/** The command fetches a share itself, with no token, so that the server never requests a URL from a user. */
async function download(link: string): Promise<Readable> {
  const url = shareJsonUrl(link);
  const reply = await send(url, { method: 'GET', headers: {}, idleTimeout: 30_000 }).catch((error: unknown) => {
    throw new Error(`Cannot reach ${url.origin}: ${causeOf(error)}.`);
  });
  if (reply.status !== 200) throw shareFetchError(reply.status);
  return reply.body;
}

async function load(source: string): Promise<object> {
  const local = (): Readable => (source === '-' ? process.stdin : createReadStream(source));
  const stream = /^\s*https?:\/\//i.test(source) ? await download(source) : local();
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    size += chunk.length;
    checkSourceSize(size);
    chunks.push(chunk);
  }
  return parseBundle(Buffer.concat(chunks));
}

function describe({ presets, effects }: ImportView): string {
  const lines = presets.flatMap((preset) => [
    `${styled('bold', `${singular(preset.kind)} ${preset.from}`)} ${importResult(preset)}`,
    ...(preset.constraints ?? []).flatMap((constraint) => [
      `  constraint ${[constraint.id, ...constraintTags(constraint)].join(', ')}: ${visibleLine(constraint.description)}`,
      ...optionLines(constraint).map((line) => `    ${line}`),
    ]),
    ...(preset.require_pushed ? [`  ${MUST_BE_PUSHED}`] : []),
    ...(preset.verifier ? [`  runs the checks of ${preset.verifier}`] : []),
    // The bar before each line keeps a command's text from imitating this program's output.
    ...preset.commands.flatMap(({ id, command, cwd }) => [
      `  ${id}${cwd === undefined ? '' : `, in ${visibleLine(cwd)}`}`,
      ...visible(command)
        .split('\n')
        .map((line) => `    | ${line}`),
    ]),
  ]);
  const notes = effects.map((effect) => styled('yellow', visible(effect)));
  if (presets.some(({ renamed, added }) => renamed && added))
    notes.push('With --update, renamed presets become the latest versions of their own names.');
  return [lines, notes].flatMap((part) => (part.length > 0 ? [...part, ''] : [])).join('\n');
}

async function confirm(question: string): Promise<void> {
  if (!process.stdin.isTTY)
    throw new CommandError('usage', 'Nothing was imported. Pass --yes to confirm where there is no terminal.');
  process.stderr.write(`${question} [y/N] `);
  for await (const answer of createInterface({ input: process.stdin })) {
    process.stdin.destroy();
    if (/^y(es)?$/i.test(answer.trim())) return;
    break;
  }
  throw new Error('Nothing was imported.');
}

export async function importLibrary(source: string | undefined, options: Options): Promise<void> {
  const { examples = false, update, preview, yes, json } = options;
  if (examples === (source !== undefined))
    throw new CommandError('usage', "Give one of a file, a share's link and --examples.");
  const body = source === undefined ? await call<object>('GET', '/v1/library/examples') : await load(source);

  const planned = await call<ImportView>('POST', '/v1/library', { body, query: { update, preview: true } });
  (json ? console.error : console.log)(describe(planned));
  if (preview || planned.added === 0) {
    const outcome =
      planned.added > 0 ? `It would add ${versionCount(planned.added)}.` : 'There is nothing new to import.';
    return console.log(json ? safeJson(planned) : outcome);
  }
  if (!yes) await confirm(`Import ${versionCount(planned.added)}? Runs that use them will run these commands.`);
  const done = await call<ImportView>('POST', '/v1/library', { body, query: { update, plan: planned.plan } });
  console.log(json ? safeJson(done) : `Imported ${versionCount(done.added)}.`);
}
