import type { Event, Run } from '../../api/schemas/run.js';
import type { Resource } from '../data/resource.js';

/** What each section of a run's page is given. */
export interface SectionProps {
  /** The execution on show, with all of its run's. */
  run: Run & { executions: Run[]; children: string[] };
  /** That execution's own. */
  events: Resource<{ events: Event[] }>;
  canWrite: boolean;
}
