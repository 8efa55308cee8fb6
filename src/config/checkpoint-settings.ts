import { Type } from 'typebox';
import { Choice, Count, Duration, Matching, Size } from './values.js';

export const CheckpointSettings = {
  checkpoint_before_risk: Choice(['try', 'require', 'never'], {
    default: 'try',
    description:
      'Whether to take a [checkpoint](checkpoints.md) before a risky operation: `try`, `require` (refuse the operation without one) or `never`.',
  }),
  checkpoint_exclude: Type.Array(Matching(/^(?!\.\.?$)[^/*?[\\\0]+$/, "a folder's name, with no slash or wildcard"), {
    default: ['node_modules', '.venv', '__pycache__', '.tox', '.mypy_cache', '.gradle'],
    description: 'Names of folders that checkpoints leave out and restores leave alone, at any depth.',
  }),
  checkpoint_timeout: Duration(100, { default: '2m', description: 'The longest that one checkpoint may take.' }),
  checkpoint_file_limit: Size(1, { default: '256MiB', description: 'A larger file is left out of checkpoints.' }),
  checkpoint_max_files: Count(1, 2_000_000, {
    default: '200000',
    description: 'A workspace with more files, folders and links gets no checkpoint.',
  }),
  checkpoints_kept: Count(2, 1000, { default: '50', description: 'For each execution. Past it, the oldest go.' }),
  checkpoint_limit: Size(4096, {
    default: '2GiB',
    description: "Each execution's checkpoints together. Past it, the oldest go.",
  }),
  checkpoint_total_limit: Size(4096, {
    default: '20GiB',
    description: 'All checkpoints. Past it, those of the oldest finished executions go.',
  }),
};
