import t from 'tap';
import { docker } from '#src/demo/images.js';
import { setupCases } from './cases.js';

t.setTimeout(600_000);
t.match(await docker('info', '--format', '{{.SecurityOptions}}'), 'rootless');
await setupCases(t, { blocked_ranges: '169.254.0.0/16' });
