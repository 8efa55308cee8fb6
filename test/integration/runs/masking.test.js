import t from 'tap';
import { Masker } from '#src/runs/secrets/masker.js';

await t.test('what is held back has a bound', async (t) => {
  for (const [name, unit] of [
    ['a line with no end', '€x'],
    ['a secret that overlaps itself', 'a'],
  ]) {
    const masker = new Masker(['aaaaaaaa']);
    let [held, most, wholeCharacters] = [Buffer.alloc(0), 0, true];
    for (let round = 0; round < 40; round++) {
      const result = masker.split(Buffer.concat([held, Buffer.from(unit.repeat(16_001))]), false);
      wholeCharacters &&= !result.masked.toString().includes('\ufffd');
      most = Math.max(most, (held = result.held).length);
    }
    t.ok(most < 300_000 && wholeCharacters, name);
  }
});
