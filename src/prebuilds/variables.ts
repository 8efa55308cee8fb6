import type { Prebuild, PrebuildVariable } from '../config/prebuilds.js';
import { readText, SettingsError } from '../config/yaml-file.js';
import { Masker } from '../runs/secrets/masker.js';
import {
  type EnvironmentSettings,
  type OperatorVariable,
  operatorVariables,
} from '../runs/secrets/operator-variables.js';
import { looksSecret, secretValues } from '../runs/secrets/secret-values.js';
import { spellings } from '../runs/secrets/spellings.js';

export const FORGE_TOKEN = 'GITHUB_ACCESS_TOKEN';
/** A shorter encoding of a secret would be found by chance among a build's files. */
const SHORTEST_SPELLING = 8;
/** A shorter value, such as a local database's password `postgres`, counts only if it is declared as a secret. */
const SHORTEST_INFERRED = 16;
const PLAIN_URL = /^https?:\/\/[^\s@?]+$/;

function valueOf({ name, value = '', value_file }: PrebuildVariable): string {
  if (!value_file) return value;
  const text = readText(value_file, name).trim();
  if (!text || text.includes('\0')) throw new SettingsError(`${name}: ${value_file} is empty or is not text.`);
  return text;
}

const isSecret = ([name, value, secret]: OperatorVariable): boolean => secret ?? looksSecret([name, value]);
const valuesOf = (operator: OperatorVariable[]): string[] => secretValues({ args: [], env: [], operator }, []);

function textsOf(variable: OperatorVariable): string[] {
  const [, , isDeclared] = variable;
  const isDistinct = (text: string): boolean => text.length >= SHORTEST_INFERRED && !PLAIN_URL.test(text);
  const secrets = valuesOf([variable]).filter((text) => isDeclared ?? isDistinct(text));
  const encoded = spellings(secrets).filter(({ length }) => length >= SHORTEST_SPELLING);
  return [...new Set([...secrets, ...encoded])].filter((text) => !text.includes('\n'));
}

/** The variables of a prebuild's commands: the operator's for every run, and then the prebuild's own. */
export class Variables {
  private constructor(
    private readonly forEveryRun: OperatorVariable[],
    private readonly own: OperatorVariable[],
  ) {}

  /** With every variable of the prebuild. It throws if a file cannot be read. */
  static own({ environment }: Pick<Prebuild, 'environment'>, settings: EnvironmentSettings): Variables {
    const own = environment.map((one): OperatorVariable => [one.name, valueOf(one), one.secret]);
    return new Variables(operatorVariables(settings), own);
  }

  /** With none of the prebuild's secrets, and with a run's token in place of the prebuild's. */
  static withRunToken(prebuild: Prebuild, settings: EnvironmentSettings, token: string | undefined): Variables {
    const environment = prebuild.environment.filter(
      ({ name, value = '', secret }) => name !== FORGE_TOKEN && !isSecret([name, value, secret]),
    );
    if (token) environment.push({ name: FORGE_TOKEN, value: token, secret: true });
    return Variables.own({ environment }, settings);
  }

  environment(): Map<string, string> {
    return new Map([...this.forEveryRun, ...this.own].map(([name, value]) => [name, value]));
  }

  masker(): Masker {
    return new Masker(valuesOf([...this.forEveryRun, ...this.own]));
  }

  /**
   * The lines of text that no file of a build may hold, by the name of their variable. Unlike masking, this counts only
   * the prebuild's own secrets, since other values, such as a registry's address, belong in files.
   */
  forbiddenText(): Map<string, string[]> {
    const texts = this.own.filter(isSecret).map((variable): [string, string[]] => [variable[0], textsOf(variable)]);
    return new Map(texts.filter(([, lines]) => lines.length > 0));
  }
}
