import { matchesRun } from '../runs/sandboxes/shapes.js';
import { metadataOf } from '../warp/cli.js';
import type { Dispatch } from '../warp/dispatch.js';
import { under, type WrittenContract } from './contract.js';
import type { SelectedContract } from './execution-contracts.js';
import type { Presets } from './library/presets.js';
import { addRequired, asRequired } from './required-contract.js';
import { type ContractSettings, fromSettings, ruleSetting } from './setting-contracts.js';

interface ReadContract extends SelectedContract {
  /** The contract as it was written, with no defaults filled in. */
  written: WrittenContract;
}

/** Joins the `required_contract` setting, if there is one, to a run's own contract, if it has one. */
export function withRequired(own?: SelectedContract, required?: ReadContract): SelectedContract | undefined {
  if (!required) return own;
  const contract = asRequired(required.contract);
  if (!own) return { contract, source: required.source };
  // A handoff is required by default, but a default must not overrule what the run's own contract says.
  const require_handoff = required.written.require_handoff === true;
  return {
    contract: addRequired(own.contract, { ...contract, require_handoff }),
    source: `${own.source} + ${required.source}`,
  };
}

/**
 * Decides which contract a dispatch comes under. Each method throws InvalidContract if the contract cannot be read,
 * since a run without it could falsely succeed.
 */
export class ContractSelector {
  constructor(
    private readonly presets: Presets,
    private readonly settings: ContractSettings,
  ) {}

  /** The contract that the dispatch, a rule or the run's metadata names. */
  select(dispatch: Dispatch): SelectedContract | undefined {
    if (dispatch.contract !== undefined) return this.#read('contract', dispatch.contract);
    const run = { image: dispatch.image, metadata: Object.fromEntries(metadataOf(dispatch.env)) };
    const rules = this.settings.contract_rules;
    const index = rules.findIndex(
      (rule) => matchesRun(rule, run) && (!rule.worker_id || rule.worker_id === dispatch.workerId),
    );
    if (index >= 0) return this.#readSetting(ruleSetting(index), rules[index]?.contract);
    const named = run.metadata.contract?.trim();
    return named ? this.#read('WARP_METADATA_CONTRACT', named) : undefined;
  }

  byDefault(): SelectedContract | undefined {
    return this.#readSetting('default_contract', this.settings.default_contract);
  }

  required(): ReadContract | undefined {
    return this.#readSetting('required_contract', this.settings.required_contract);
  }

  #readSetting(source: string, written: unknown): ReadContract | undefined {
    if (written === undefined) return undefined;
    const decoded = under(source, () => fromSettings(written));
    return this.#read(source, decoded);
  }

  #read(source: string, given: unknown): ReadContract {
    const { contract, preset } = under(source, () => this.presets.contractFrom(given));
    return {
      contract,
      source: preset ? `${source} (${preset.name}@${preset.version})` : source,
      written: (preset?.content ?? given) as WrittenContract,
    };
  }
}
