import t from 'tap';
import { findFiller, findFillerAtStart } from '#src/runs/disk/filler.js';

const sizes = (entries) => new Map(Object.entries(entries));

const TABLE = [
  ['the one that grew', { a: 10, b: 10 }, { a: 110, b: 11 }, 100, 'a'],
  ['a new sandbox', { a: 10 }, { a: 10, b: 100 }, 100, 'b'],
  ['not a large sandbox that has stopped growing', { a: 9000, b: 0 }, { a: 9001, b: 100 }, 100, 'b'],
  ['a slow filler, and not a neighbour that writes a little faster', { a: 9000, b: 0 }, { a: 9040, b: 60 }, 100, 'a'],
  ['the largest of several that grow alike', { a: 0, b: 5, c: 0 }, { a: 33, b: 38, c: 33 }, 100, 'b'],
  ['none, if something else took the space', { a: 9000, b: 0 }, { a: 9010, b: 20 }, 100, undefined],
  ['none, if there are no sandboxes', {}, {}, 100, undefined],
];
for (const [name, before, after, lost, filler] of TABLE)
  t.equal(findFiller(sizes(before), sizes(after), lost)?.sandbox, filler, name);

t.strictSame(findFillerAtStart(sizes({ a: 150, b: 200 }), 100), { sandbox: 'b', bytes: 200 });
t.equal(findFillerAtStart(sizes({ a: 90, b: 90 }), 100), undefined, 'at a start, only a large sandbox is named');
