import t from 'tap';
import { IMAGES } from '../../../../support/local-workspace.js';
import { restoresExactly } from '../../../../support/random-trees.js';

t.setTimeout(600_000);
for (const image of Object.keys(IMAGES))
  await t.test(`many random changes are undone exactly, with ${image}`, { timeout: 300_000 }, (t) =>
    restoresExactly(t, image, 80),
  );
