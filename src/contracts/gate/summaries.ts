import type { RunServices } from '../../runs/feature.js';
import type { Execution } from '../../runs/store/execution.js';
import type { Documents } from '../documents.js';

const LONGEST_SUMMARY = 200_000;

/** Makes the summaries of handoffs safe to store. */
export class Summaries {
  constructor(private readonly deps: { runs: Pick<RunServices, 'secretStore'>; documents: Documents }) {}

  /** The links to the run's documents stay whole, even if a secret happens to match a part of one. */
  mask(execution: Execution, summary: string): string {
    const masker = this.deps.runs.secretStore.masker(execution);
    const maskAround = (text: string, [link, ...otherLinks]: string[]): string => {
      if (!link) return masker?.mask(text) ?? '';
      const pieces = text.split(link).map((piece) => maskAround(piece, otherLinks));
      return pieces.join(link);
    };
    const links = this.deps.documents
      .links(execution.run_id)
      .flatMap(({ url, earlier_urls = [] }) => [url, ...earlier_urls])
      .filter((link) => summary.includes(link));
    links.sort((a, b) => b.length - a.length);
    return maskAround(summary, links).slice(0, LONGEST_SUMMARY);
  }
}
