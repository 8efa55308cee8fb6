import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import t from 'tap';
import { HostEngine } from '#src/engine/host/host-engine.js';
import { engineSuite } from '../../../support/engine-suite.js';
import { STAND_IN } from '../../../support/host-machine.js';

const env = { PATH: process.env.PATH, OZ_BIN: STAND_IN, TMPDIR: mkdtempSync(join(tmpdir(), 'oz-host-')) };
const makeEngine = (instance) => new HostEngine({ instance, env });

await t.test('the host engine', (t) => engineSuite(t, { makeEngine, image: 'ubuntu:22.04', isolated: false }));
rmSync(env.TMPDIR, { recursive: true });
