import type { Verdict } from '../runs/store/execution.js';
import type { Delivery } from '../warp/api.js';
import type { CheckpointCause } from '../workspaces/checkpoints/summary.js';
import type { Rule } from './contract.js';
import type { Handoff } from './gate/machine/state.js';
import type { Trigger, Verification } from './verification/verifications.js';

// The events that contracts add to a run's timeline.
declare module '../runs/store/events.js' {
  interface EventDetails {
    hooks_seen: { kind: string };
    paused: { pauses: number };
    refused: { at: Trigger; refusals: number };
    handed_off: Pick<Handoff, 'status' | 'source'>;
    follow_up: Pick<Delivery, 'result'>;
    failure_reported: Pick<Delivery, 'result'>;
    verified: { verification: number; trigger: Trigger; result: Verification['result']; by?: string };
    waived: { verification: number; by: string };
    waiver_lapsed: { verification: number };
    verdict: { verdict: Verdict };
    document_saved: { document: string; revision: number };
    rule_blocked: { rule: Rule; constraint: string; reason: string; command?: string; tool?: string };
    network_fenced: { allowed: string[] };
    network_lapsed: { cause: string };
    network_blocked: { target: string; cause: string; last_shown?: boolean };
    checkpoint_taken: {
      checkpoint: number;
      trigger: CheckpointCause['trigger'];
      reason?: string;
      by?: string;
      changed: number;
      omitted: number;
    };
    checkpoint_failed: { trigger: CheckpointCause['trigger']; by?: string; message: string };
    checkpoint_downloaded: { checkpoint: number; by: string };
    restored: { checkpoint: number; undo: number; written: number; removed: number; left: number; by: string };
    restore_failed: { checkpoint: number; by: string; message: string };
  }
}
