import t from 'tap';
import { findFiller } from '#src/runs/disk/filler.js';

const measured = (free, sizes) => ({ freeBefore: free, freeAfter: free, sizes });

/** In each row, the disk has lost 100 bytes. */
const TABLE = [
  ['the one that grew', { a: 10, b: 10 }, { a: 110, b: 11 }, 'a'],
  ['a new sandbox', { a: 10 }, { a: 10, b: 100 }, 'b'],
  ['not a large sandbox that has stopped growing', { a: 9000, b: 0 }, { a: 9001, b: 100 }, 'b'],
  ['a slow filler, and not a neighbour that writes a little faster', { a: 9000, b: 0 }, { a: 9040, b: 60 }, 'a'],
  ['the largest of several that grow alike', { a: 0, b: 5, c: 0 }, { a: 33, b: 38, c: 33 }, 'b'],
  ['one that also took the room of a removed sandbox', { a: 900, b: 0 }, { b: 1000 }, 'b'],
  ['not one whose files are sparse', { a: 0, b: 0 }, { a: 9000, b: 100 }, 'b'],
  ['none, if something else took the space', { a: 9000, b: 0 }, { a: 9010, b: 20 }, undefined],
  ['none, if a run only took the place of another', { a: 300 }, { b: 310 }, undefined],
  ['none, if there are no sandboxes', {}, {}, undefined],
];
for (const [name, before, after, filler] of TABLE)
  t.equal(findFiller(measured(400, before), measured(300, after))?.sandbox, filler, name);

t.equal(
  findFiller(measured(400, {}), measured(300, { a: 100 })).holdsDownTo,
  200,
  'it holds while it is half the loss',
);
t.equal(findFiller(measured(300, { a: 0 }), measured(400, { a: 50 })), undefined, 'none, if the disk gained room');
