import type { ComponentChildren, JSX } from 'preact';
import type { Status } from '../../api/routes/server.js';
import { formatCount, humanize, plural } from '../format.js';
import { Link } from '../router.js';
import { Icon } from '../ui/icon.js';

interface TileProps {
  label: string;
  value: ComponentChildren;
  href?: string;
  children: ComponentChildren;
}

export function Tile({ label, value, href, children }: TileProps): JSX.Element {
  return (
    <li class="card tile">
      <span class="tile-label">
        {href ? (
          <Link class="cover-link" href={href}>
            {label}
          </Link>
        ) : (
          label
        )}
      </span>
      <span class="tile-value">{value}</span>
      <span class="muted small">{children}</span>
    </li>
  );
}

function queueRemark({ queued, draining, obstacles }: Status): string {
  if (queued === 0) return 'Nothing is waiting';
  if (draining) return 'Held by the drain';
  return obstacles.length > 0 ? 'Held until agents can start' : 'Waiting for a free slot';
}

export function Tiles({ status }: { status: Status }): JSX.Element {
  const { running, starting, capacity, queued, standbys, reporting, engine } = status;
  const slots = (
    <>
      {formatCount(running)} {capacity !== null && <small>of {plural(capacity, 'slot')}</small>}
    </>
  );
  const health = (
    <span class={`health inline tone-${engine.up ? 'success' : 'danger'}`}>
      <Icon name={engine.up ? 'completed' : 'failed'} /> {engine.up ? 'Up' : 'Down'}
    </span>
  );
  return (
    <ul class="tiles">
      <Tile label="Running" href="/runs?state=running" value={slots}>
        {capacity === null ? (
          'Capacity is not known yet'
        ) : (
          <progress aria-label="Slots in use" max={capacity} value={running + starting} />
        )}
        {starting > 0 && `${formatCount(starting)} more starting`}
      </Tile>
      <Tile label="Queued" href="/runs?state=queued" value={formatCount(queued)}>
        {queueRemark(status)}
      </Tile>
      <Tile label="Standbys" value={formatCount(standbys)}>
        Ready to launch
      </Tile>
      <Tile label="Reports owed" href="/runs?state=reporting" value={formatCount(reporting)}>
        {reporting > 0 ? 'Warp has yet to be told' : 'None waiting for Warp'}
      </Tile>
      <Tile label="Engine" value={health}>
        {engine.description ?? humanize(engine.name)}
      </Tile>
    </ul>
  );
}
