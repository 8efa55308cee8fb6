import type { Context } from '../api/context.js';
import { Builder } from '../prebuilds/builder.js';
import { Builds } from '../prebuilds/builds.js';
import type { NetworkLender } from '../prebuilds/network.js';
import { PrebuildsFeature } from '../prebuilds/prebuilds-feature.js';
import { PreparedStandbys } from '../prebuilds/prepared-standbys.js';
import { PrebuildStore } from '../prebuilds/store.js';
import { Supplier } from '../prebuilds/supplier.js';
import type { Foundation } from '../runs/core.js';
import type { RunServices } from '../runs/feature.js';

/** Builds the parts of src/prebuilds. They reach the core only through `runs`. */
export function buildPrebuilds(
  foundation: Foundation,
  runs: RunServices,
  network: NetworkLender | undefined,
): Context['prebuilds'] {
  const store = new PrebuildStore(foundation.db);
  const preparedStandbys = new PreparedStandbys({ ...foundation, runs });
  const parts = { ...foundation, runs, network, store, preparedStandbys };
  const builds = new Builds({ ...parts, builder: new Builder(parts) });
  const supplier = new Supplier({ ...parts, builds });
  return { store, preparedStandbys, builds, feature: new PrebuildsFeature({ ...parts, builds, supplier }) };
}
