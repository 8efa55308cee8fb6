import type { Foundation } from '../runs/core.js';
import type { RunServices } from '../runs/feature.js';
import type { Documents } from './documents.js';
import type { ExecutionContracts } from './execution-contracts.js';
import type { Presets } from './library/presets.js';
import type { Telemetry } from './telemetry.js';
import type { Verifications } from './verification/verifications.js';

/** The parts that most of src/contracts is built on. A class picks the ones that it uses. */
export interface ContractStores extends Foundation {
  runs: RunServices;
  presets: Presets;
  executionContracts: ExecutionContracts;
  documents: Documents;
  verifications: Verifications;
  telemetry: Telemetry;
}
