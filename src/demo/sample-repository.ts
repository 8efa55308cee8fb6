/** A small Node project with a real bug, which one of its tests shows. */
export const SHOP = {
  'package.json': `${JSON.stringify({ name: 'shop', private: true, type: 'module', scripts: { test: 'node --test' } }, null, 2)}\n`,
  '.gitignore': 'node_modules\n',
  'src/totals.js': `/** An order's total in cents. Prices are in dollars. */
export function totalInCents(lines) {
  return lines.reduce((sum, { price, quantity }) => sum + Math.floor(price * 100) * quantity, 0);
}
`,
  'test/totals.test.js': `import assert from 'node:assert/strict';
import { test } from 'node:test';
import { totalInCents } from '../src/totals.js';

test('adds up the lines of an order', () => {
  assert.equal(totalInCents([{ price: 2, quantity: 3 }, { price: 0.5, quantity: 1 }]), 650);
});

test('loses no cent', () => {
  assert.equal(totalInCents([{ price: 19.99, quantity: 1 }]), 1999);
});
`,
};

/** The command that fixes that bug. */
export const SHOP_FIX = `cat >src/totals.js <<'EOF'\n${SHOP['src/totals.js'].replace('floor', 'round')}EOF`;
