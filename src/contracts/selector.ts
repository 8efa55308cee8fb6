import { Value } from 'typebox/value';
import type { Settings } from '../config/settings.js';
import { matchesRun } from '../runs/sandboxes/shapes.js';
import { metadataOf } from '../warp/cli.js';
import type { Dispatch } from '../warp/dispatch.js';
import { type Contract, ContractSchema, InvalidContract, under, VerifierSchema } from './contract.js';
import type { Presets } from './library/presets.js';

export interface SelectedContract {
  contract: Contract;
  /** Where it came from, such as `contract_rules[0] (fix-and-prove@2)`. */
  source: string;
  /** Nothing but `default_contract` selected it. */
  isDefault?: boolean;
}

/** The settings file has only text, so its flags and numbers are converted first. */
function fromSettings(written: unknown): unknown {
  if (typeof written === 'string' && /^\s*\{/.test(written)) return parseContract(written);
  if (typeof written !== 'object' || written === null) return written;
  const { verifier, ...terms } = structuredClone(written) as { verifier?: unknown };
  const converted = typeof verifier === 'object' ? Value.Convert(VerifierSchema, verifier) : verifier;
  return {
    ...(Value.Convert(ContractSchema, terms) as object),
    ...(verifier !== undefined && { verifier: converted }),
  };
}

function parseContract(json: string): unknown {
  try {
    return JSON.parse(json);
  } catch {
    throw new InvalidContract('', "must be a preset's name or valid JSON");
  }
}

/** Decides which contract a dispatch comes under. */
export class ContractSelector {
  constructor(
    private readonly presets: Presets,
    private readonly settings: Pick<Settings, 'default_contract' | 'contract_rules'>,
  ) {}

  /** Throws InvalidContract if the contract cannot be read, since a run without it could falsely succeed. */
  select(dispatch: Dispatch): SelectedContract | undefined {
    if (dispatch.contract !== undefined) return this.#read('contract', dispatch.contract);
    const run = { image: dispatch.image, metadata: Object.fromEntries(metadataOf(dispatch.env)) };
    const index = this.settings.contract_rules.findIndex(
      (rule) => matchesRun(rule, run) && (!rule.worker_id || rule.worker_id === dispatch.workerId),
    );
    if (index >= 0) return this.#byRule(index);
    const named = run.metadata.contract?.trim();
    return named ? this.#read('WARP_METADATA_CONTRACT', named) : this.byDefault();
  }

  byDefault(): SelectedContract | undefined {
    const { default_contract: written } = this.settings;
    return written === undefined ? undefined : { ...this.#readSetting('default_contract', written), isDefault: true };
  }

  /** Validates the contracts in the settings. A missing preset is not fatal, because it can be saved later. */
  faults(): { message: string; fatal: boolean }[] {
    const readers = [
      () => this.byDefault(),
      ...this.settings.contract_rules.map((_, index) => () => this.#byRule(index)),
    ];
    return readers.flatMap((read) => {
      try {
        read();
        return [];
      } catch (error) {
        if (!(error instanceof InvalidContract)) throw error;
        return [{ message: `${error.field} ${error.message}.`, fatal: error.code !== 'missing_preset' }];
      }
    });
  }

  #byRule(index: number): SelectedContract {
    return this.#readSetting(`contract_rules[${index}].contract`, this.settings.contract_rules[index]?.contract);
  }

  #readSetting(source: string, written: unknown): SelectedContract {
    const decoded = under(source, () => fromSettings(written));
    return this.#read(source, decoded);
  }

  #read(source: string, given: unknown): SelectedContract {
    const { contract, preset } = under(source, () => this.presets.contractFrom(given));
    return { contract, source: preset ? `${source} (${preset.name}@${preset.version})` : source };
  }
}
