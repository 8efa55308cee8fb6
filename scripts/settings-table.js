import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { SettingsSchema } from '../dist/config/schema.js';

const HEADER = '| Setting | Default | Meaning |\n|---|---|---|\n';

/** The settings page, with its table written afresh from the schema. */
export function withCurrentTable(page) {
  const rows = Object.entries(SettingsSchema.properties).map(([key, schema]) => {
    const values = [schema.default ?? []].flat().map((value) => `\`${value}\``);
    const initial = values.join(', ') || (schema.type === 'array' ? 'empty list' : '');
    return `| \`${key}\` | ${initial} | ${schema.description} |\n`;
  });
  const [before, after] = page.split(HEADER);
  return before + HEADER + rows.join('') + after.replace(/^(\|.*\n)*/, '');
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const path = new URL('../docs/settings.md', import.meta.url);
  writeFileSync(path, withCurrentTable(readFileSync(path, 'utf8')));
}
