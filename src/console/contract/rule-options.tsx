import type { JSX } from 'preact';
import { type RuleOptions as Options, ruleOptions } from '../../text/terms.js';
import { Literal } from '../ui/visible.js';

/** The paths, commands and hosts that a constraint names. */
export function RuleOptions({ constraint }: { constraint: Options }): JSX.Element {
  return (
    <>
      {ruleOptions(constraint).map(([label, values]) => (
        <p key={label} class="rule-option chips muted small">
          {label}:
          {values.map((value, index) => (
            <Literal key={index} class="chip" text={value} />
          ))}
        </p>
      ))}
    </>
  );
}
