import { KeyedLock } from '../async/keyed-lock.js';
import { Checkpoints } from '../contracts/checkpoints.js';
import { ContractsFeature } from '../contracts/contracts-feature.js';
import { Documents } from '../contracts/documents.js';
import { ExecutionContracts } from '../contracts/execution-contracts.js';
import { GateLoops } from '../contracts/gate/gate-loops.js';
import { GateStore } from '../contracts/gate/gate-store.js';
import { Gate } from '../contracts/gate/gate.js';
import { HookHandler } from '../contracts/gate/hook-handler.js';
import { Summaries } from '../contracts/gate/summaries.js';
import { Importer } from '../contracts/library/importer.js';
import { Presets } from '../contracts/library/presets.js';
import { Shares } from '../contracts/library/shares.js';
import { EgressController } from '../contracts/network/egress-controller.js';
import { NetworkRecord } from '../contracts/network/network-record.js';
import { NetworkRule } from '../contracts/network/network-rule.js';
import { Rules } from '../contracts/rules/rules.js';
import { ContractSelector } from '../contracts/selector.js';
import { checkSettingContracts, PRESET_FAULT_ADVICE, presetFaults } from '../contracts/setting-faults.js';
import { Telemetry } from '../contracts/telemetry.js';
import { Inspector } from '../contracts/verification/inspector.js';
import { Verdicts } from '../contracts/verification/verdicts.js';
import { Verifications } from '../contracts/verification/verifications.js';
import { Verifier } from '../contracts/verification/verifier.js';
import { Waivers } from '../contracts/verification/waivers.js';
import { AgentEnvironments } from '../contracts/workspace/agent-environments.js';
import { Changes } from '../contracts/workspace/changes.js';
import { Comparisons } from '../contracts/workspace/comparisons.js';
import { WorkspaceTracker } from '../contracts/workspace/tracker.js';
import type { Foundation } from '../runs/core.js';
import type { Feature, RunServices } from '../runs/feature.js';
import { BaselineStore } from '../workspaces/baseline-store.js';
import { CheckpointStore } from '../workspaces/checkpoints/store.js';
import { DiffStore } from '../workspaces/diff/store.js';

/** Builds the parts of src/contracts. They reach the core only through `runs`. */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- The type is the list of parts below.
export function buildContracts(foundation: Foundation, runs: RunServices, publicUrl: () => string) {
  const { cipher, db, engine, log, settings } = foundation;
  const presets = new Presets(db);
  const stores = {
    ...foundation,
    runs,
    presets,
    shares: new Shares(db),
    importer: new Importer(db, presets, settings),
    selector: new ContractSelector(presets, settings),
    executionContracts: new ExecutionContracts(db, runs.executions),
    documents: new Documents(db, publicUrl),
    verifications: new Verifications(db),
    telemetry: new Telemetry(db),
    baselines: new BaselineStore(db, cipher),
    diffs: new DiffStore(db),
    verifying: new KeyedLock<number>(),
    checkpointStore: new CheckpointStore(db, cipher, settings),
  };
  checkSettingContracts(settings);
  for (const fault of presetFaults(settings, presets)) log.warn(`${fault} ${PRESET_FAULT_ADVICE}`);

  const gateStore = new GateStore(stores);
  const networkRecord = new NetworkRecord(stores);
  const egress = engine.isolation && new EgressController({ ...stores, networkRecord, isolation: engine.isolation });
  const checkpoints = new Checkpoints({ ...stores, gateStore });
  const agentEnvironments = new AgentEnvironments(stores);
  const tracker = new WorkspaceTracker({ ...stores, agentEnvironments });
  const judging = {
    ...stores,
    gateStore,
    checkpoints,
    agentEnvironments,
    tracker,
    changes: new Changes({ ...stores, gateStore, checkpoints, tracker }),
    // Enforcers are asked in this order, so a tool call that a rule blocks gets no checkpoint.
    enforcers: [
      new Rules(stores),
      new Comparisons(),
      tracker,
      new NetworkRule({ settings, networkRecord, egress }),
      checkpoints,
    ],
    verdicts: new Verdicts({ ...stores, gateStore }),
    summaries: new Summaries(stores),
  };
  const verifier = new Verifier({ ...judging, inspector: new Inspector(judging) });
  const gate = new Gate({ ...judging, verifier });
  const gateLoops = new GateLoops({ ...judging, verifier, gate, hookHandler: new HookHandler({ ...judging, gate }) });
  const features: Feature[] = [stores.documents, new ContractsFeature({ ...judging, gateLoops }), checkpoints];
  if (egress) features.push(egress);
  return { ...judging, waivers: new Waivers({ ...judging, verifier }), gateLoops, egress, features };
}
