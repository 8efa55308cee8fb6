import { hash } from 'node:crypto';
import escapeHtml from 'escape-html';
import type { WrittenContract } from '../contracts/contract.js';
import type { Bundle, BundleEntry } from '../contracts/library/bundle.js';
import { ownVerifier, PRESET_KINDS, type PresetKind } from '../contracts/library/presets.js';
import { commandsOf, constraintTags, MUST_BE_PUSHED, ruleOptions } from '../text/terms.js';
import { visible, visibleLine } from '../text/visible.js';

const STYLE = `
:root { color-scheme: light dark; background: Canvas; font: 15px/1.5 system-ui, sans-serif; --line: #8885; --tint: #8882 }
body { max-width: 50rem; margin: 0 auto; padding: 1.5rem 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem } h2 { margin-top: 2rem; font-size: 1.15rem } h3 { margin: 0; font-size: 1rem }
h4 { margin: 1rem 0 0.25rem; font-size: 0.9rem } ul { margin: 0; padding-left: 1.25rem } p { margin: 0.5rem 0 }
article { margin: 1rem 0; padding: 1rem; border: 1px solid var(--line); border-radius: 8px }
code, pre { font: 13px/1.5 ui-monospace, monospace }
pre { margin: 0.25rem 0 0.5rem; padding: 0.5rem 0.75rem; border-radius: 6px; background: var(--tint); white-space: pre-wrap }
`;

export const SHARE_HEADERS = {
  'content-security-policy':
    `default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; base-uri 'none'; form-action 'none'; ` +
    "frame-ancestors 'none'",
  'referrer-policy': 'no-referrer',
  'x-robots-tag': 'noindex, nofollow',
  // Another runtime's console reads the link from the browser, so that no server has to fetch it.
  'access-control-allow-origin': '*',
  vary: 'accept',
};

const escaped = (text: string): string => escapeHtml(visible(text));

const code = (text: string): string => `<code>${escapeHtml(visibleLine(text))}</code>`;

function page(title: string, body: string): string {
  return `<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="robots" content="noindex, nofollow">
<title>${title}</title><style>${STYLE}</style></head><body><main><h1>${title}</h1>${body}</main></body></html>`;
}

function list(heading: string, items: string[]): string {
  return items.length > 0 ? `<h4>${heading}</h4><ul>${items.map((item) => `<li>${item}</li>`).join('')}</ul>` : '';
}

function withTags(description: string, tags: (string | undefined)[]): string {
  return [escaped(description), ...tags.flatMap((tag) => (tag ? code(tag) : []))].join(' · ');
}

function contractTerms(contract: WrittenContract): string {
  const { title, objective, criteria = [], constraints = [], verifier, require_pushed } = contract;
  const goals = criteria.map(({ description, check }) => withTags(description, [check]));
  const limits = constraints.map((constraint) => {
    const options = ruleOptions(constraint).map(
      ([label, values]) => `<p>${label}: ${values.map(code).join(' · ')}</p>`,
    );
    return withTags(constraint.description, constraintTags(constraint)) + options.join('');
  });
  const pushed = require_pushed ? `<p>${MUST_BE_PUSHED}</p>` : '';
  const heading = `<p><strong>${escaped(title)}</strong></p><p>${escaped(objective)}</p>`;
  const reference = typeof verifier === 'string' ? `<h4>Verifier</h4><p><code>${escaped(verifier)}</code></p>` : '';
  return heading + pushed + list('Criteria', goals) + list('Constraints', limits) + reference;
}

function article(kind: PresetKind, { name, version, content }: BundleEntry): string {
  const commands = commandsOf(ownVerifier(kind, content)).map((one) => {
    const optional = 'required' in one && one.required === false ? ' (optional)' : '';
    const folder = one.cwd === undefined ? '' : ` in ${code(one.cwd)}`;
    return `${escaped(one.id)}${optional}${folder}<pre>${escaped(one.command)}</pre>`;
  });
  const about = kind === 'contracts' ? contractTerms(content as WrittenContract) : '';
  return `<article><h3>${escaped(name)}@${version}</h3>${about}${list('Commands', commands)}</article>`;
}

export function sharePage(bundle: Bundle, link: URL): string {
  const sections = PRESET_KINDS.filter((kind) => bundle[kind].length > 0).map(
    (kind) =>
      `<h2>${kind === 'contracts' ? 'Contracts' : 'Verifiers'}</h2>${bundle[kind].map((entry) => article(kind, entry)).join('')}`,
  );
  return page(
    'Shared oz-runtime presets',
    `<p>To use them, paste this page's address under Library, Import in your console, or run:</p>
<pre>oz-runtime import ${escaped(link.href)}</pre>
<p><a href="?format=json" download="oz-library.json">Download the bundle</a></p>${sections.join('')}`,
  );
}

export function gonePage(reason: string): string {
  return page('Not shared', `<p>${escaped(reason)}</p>`);
}
