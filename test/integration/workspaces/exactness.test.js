import t from 'tap';
import { restoresExactly } from '../../support/random-trees.js';

for (const image of ['dash and coreutils', 'busybox'])
  await t.test(`random changes are undone exactly, with ${image}`, (t) => restoresExactly(t, image, 12));
