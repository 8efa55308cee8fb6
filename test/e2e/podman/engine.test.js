import t from 'tap';
import { docker } from '#src/demo/images.js';
import { engineSuite } from '../../support/engine-suite.js';
import { dockerEngine } from '../../support/docker-engine.js';
import { image } from '../../support/images.js';

const major = parseInt(await docker('version', '--format', '{{.Server.Version}}'));

await engineSuite(t, {
  makeEngine: dockerEngine,
  image: await image('task'),
  cannot: {
    // Podman's bridges have no switch for traffic between their own containers.
    isolate: /cannot keep the sandboxes on one network apart/,
    // Podman 4 looks for the mark of an OOM kill in a folder where its monitor does not leave it.
    ...(major < 5 && { seeOom: /does not report OOM kills/ }),
    // Its netavark lets a bridge's MAC address change as containers come and go, so run.sh gives it CNI.
    ...(major < 5 && { keepNetwork: /old netavark/ }),
  },
});
