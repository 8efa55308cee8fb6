import t from 'tap';
import { dockerEngine } from '../../support/docker-engine.js';
import { image } from '../../support/images.js';
import { engineSuite } from '../suite.js';

await engineSuite(t, { makeEngine: dockerEngine, image: await image('task'), isolated: true });
