import { readFileSync } from 'node:fs';
import t from 'tap';
import { parse } from 'yaml';
import { Harness } from '../../support/harness.js';

const { groups } = parse(readFileSync(new URL('../../../deploy/alerts.yaml', import.meta.url), 'utf8'));

t.test('every series that an alert selects is there from the start', async (t) => {
  const harness = await Harness.start(t);
  const series = (await harness.get('/metrics')).split('\n');

  for (const { alert, expr } of groups.flatMap((group) => group.rules)) {
    const selectors = [...expr.matchAll(/(oz_runtime_\w+)(?:\{(\w+)=~?"([^"]*)"\})?/g)];
    t.ok(selectors.length > 0 || alert === 'OzRuntimeDown', `${alert} names a metric`);
    for (const [, metric, label, values] of selectors) {
      const wanted = label ? values.split('|').map((value) => `${label}="${value}"`) : [''];
      for (const pair of wanted) {
        const found = series.some((line) => line.split(/[{ ]/)[0] === metric && line.includes(pair));
        t.ok(found, `${alert}: ${metric} ${pair}`);
      }
    }
  }
});
