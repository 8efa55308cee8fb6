import { stripVTControlCharacters } from 'node:util';
import type { StepResult } from './agent/steps.js';
import type { Call } from './stand-in-warp.js';

const MAX_LINE_LENGTH = 110;

/** The first bullet point of a refusal by the gate. It is only printed, and nothing depends on it. */
const reasonIn = (refusal: string): string => /^- (.*)/m.exec(refusal)?.[1] ?? refusal;

function describeResult({ command, output, refused, status }: StepResult): string[] {
  if (command === undefined) return refused ? [`stop refused: ${reasonIn(output)}`] : [];
  const counts = [...stripVTControlCharacters(output).matchAll(/^\W+((?:pass|fail) \d+)$/gm)].map(([, count]) => count);
  const result = refused ? `refused: ${reasonIn(output)}` : [`exit ${status}`, ...counts].join(', ');
  return [`$ ${command.replace(/\n.*/s, ' …')}`, `  ${result}`];
}

function describe({ kind, body }: Call): string[] {
  const sent = (): { state?: string; message?: string } => JSON.parse(body) as object;
  switch (kind) {
    case 'started':
      return ['the agent has started'];
    case 'environment':
      return ['the agent asks what to clone and set up'];
    case 'result':
      return describeResult(JSON.parse(body) as StepResult);
    case 'status':
      return [`state ${sent().state}`];
    case 'followup':
      return [`follow-up: ${reasonIn(sent().message ?? '')}`];
    case 'signal':
      return [`the agent got ${body}`];
    case 'finish-task':
    case 'report-shutdown':
      return [`${kind} ${body}`];
    default:
      return [];
  }
}

/** The lines that the demo prints for a call that the stand-in Warp has received and accepted. */
export function narrate(call: Call): string[] {
  const lines = call.status === 200 ? describe(call) : [];
  return lines.map((line) => (line.length > MAX_LINE_LENGTH ? `${line.slice(0, MAX_LINE_LENGTH)}…` : line));
}
