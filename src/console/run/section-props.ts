import type { Event, Run } from '../../api/schemas/run.js';
import type { Resource } from '../data/resource.js';

/** What each section of a run's page is given. */
export interface SectionProps {
  /** The execution that is shown, with a list of all the executions of its run. */
  run: Run & { executions: Run[]; children: string[] };
  /** The events of that execution. */
  events: Resource<{ events: Event[] }>;
  canWrite: boolean;
}
