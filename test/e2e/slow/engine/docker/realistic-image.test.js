import t from 'tap';
import { dockerEngine } from '../../../../support/docker-engine.js';
import { realisticImages } from '../../../../support/images.js';
import { engineSuite } from '../../../../support/engine-suite.js';

// The runtime's scripts run in dash with GNU's tools here, and as a user that is not root.
await engineSuite(t, { makeEngine: dockerEngine, image: (await realisticImages()).user, isolated: false });
