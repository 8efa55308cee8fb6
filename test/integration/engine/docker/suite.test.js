import t from 'tap';
import { dockerEngine } from '../../../support/docker-engine.js';
import { image } from '../../../support/images.js';
import { engineSuite } from '../../../support/engine-suite.js';

await engineSuite(t, { makeEngine: dockerEngine, image: await image('task'), isolated: true });
