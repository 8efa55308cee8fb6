import { shellCommand } from '../../runs/sandboxes/script.js';
import type { ShellProgram } from '../shell-session.js';
import { CheckpointFailed } from './tree.js';

export const CHECKPOINT_PROGRAM: ShellProgram = {
  command: shellCommand('checkpoints/session.sh'),
  Failure: CheckpointFailed,
  tooSlow: 'It took longer than checkpoint_timeout.',
};
