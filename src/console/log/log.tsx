import type { JSX } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { runPath } from '../data/client.js';
import { useStore } from '../data/store.js';
import { formatCount, plural } from '../format.js';
import { currentUrl, runUrl } from '../router.js';
import type { SectionProps } from '../run/section-props.js';
import { IconButton } from '../ui/buttons.js';
import { Icon } from '../ui/icon.js';
import { Viewport } from '../ui/viewport.js';
import type { Line } from './lines.js';
import { Row } from './row.js';
import { Search } from './search.js';
import { type LogState, useLog } from './use-log.js';

function whyEmpty({ state }: LogState, run: Run): string {
  if (state === 'refused' || state === 'reconnecting') return 'The log could not be read.';
  if (state === 'loading' || (state === 'live' && run.log_bytes > 0)) return 'Loading the log…';
  if (state === 'ended' || run.outcome)
    return run.running_at ? 'The agent wrote nothing.' : 'The agent never started, so there is no log.';

  return run.running_at ? 'The agent has written nothing yet.' : 'Output will appear here when the agent starts.';
}

export function Log({ run }: SectionProps): JSX.Element {
  const path = runPath(run.run_id, '/logs', run.execution_id);
  const log = useLog(path);
  const { lines, state } = log;
  const count = lines.all.at(-1)?.number ?? 0;
  const panel = useRef<HTMLElement>(null);
  const [following, setFollowing] = useState(true);
  const [text, setText] = useState('');
  const [target, setTarget] = useState<{ position: number }>();
  const search = useMemo(() => new Search(lines, text), [lines, text]);
  const positions = search.positions();
  const current = target ? positions.indexOf(target.position) : -1;

  const goTo = (position: number | undefined): void => {
    setTarget(position === undefined ? undefined : { position });
    if (position !== undefined) setFollowing(false);
  };
  // A URL that ends in #L12 scrolls to that line once it has loaded.
  const linked = Number(/^#L(\d+)$/.exec(useStore(currentUrl).hash)?.[1]);
  const arrived = linked <= count;
  useEffect(() => {
    const index = arrived ? lines.all.findIndex(({ number }) => number === linked) : -1;
    if (index >= 0) goTo(lines.dropped + index);
  }, [linked, arrived]);

  const moveMatch = (by: 1 | -1): void =>
    goTo(positions.at(current < 0 && by < 0 ? -1 : (current + by) % positions.length));
  const find = (typed: string): void => {
    setText(typed);
    goTo(new Search(lines, typed).positions()[0]);
  };
  const toggleFullScreen = (): void =>
    void (document.fullscreenElement ? document.exitFullscreen() : panel.current?.requestFullscreen());

  const page = runUrl(run.run_id, run.execution_id);
  const row = (position: number): JSX.Element => (
    <Row
      key={position}
      line={lines.all[position - lines.dropped] as Line}
      position={position}
      page={page}
      pattern={search.pattern}
      current={position === target?.position}
    />
  );

  return (
    <section class="card log" aria-label="Log" ref={panel}>
      <header>
        <h2>Log</h2>
        <span class="log-size muted small number">{plural(count, 'line')}</span>
        <span class="log-state small" role="status">
          {state === 'live' && run.state === 'running' && <span class="live tone-success">Live</span>}
          {state === 'reconnecting' && <span class="live tone-warning">Reconnecting</span>}
        </span>
        <div class="log-search">
          <div class="search">
            <Icon name="search" />
            <input
              type="search"
              aria-label="Search the log"
              placeholder="Search the log"
              value={text}
              onInput={({ currentTarget }) => find(currentTarget.value)}
              onKeyDown={({ key, shiftKey }) => key === 'Enter' && moveMatch(shiftKey ? -1 : 1)}
            />
          </div>
          <span class="matches muted small number" role="status">
            {text &&
              (positions.length > 0 ? `${formatCount(current + 1)} of ${formatCount(positions.length)}` : 'No matches')}
          </span>
          <IconButton
            icon="up"
            label="Previous match"
            disabled={positions.length === 0}
            onClick={() => moveMatch(-1)}
          />
          <IconButton icon="down" label="Next match" disabled={positions.length === 0} onClick={() => moveMatch(1)} />
        </div>
        {state !== 'ended' && (
          <button class="button" aria-pressed={following} onClick={() => setFollowing(!following)}>
            <Icon name="follow" /> Follow
          </button>
        )}
        <a
          class="button quiet"
          href={path}
          download={`${run.run_id}.log`}
          aria-label="Download the log"
          title="Download the log"
        >
          <Icon name="download" />
        </a>
        {document.fullscreenEnabled && <IconButton icon="expand" label="Full screen" onClick={toggleFullScreen} />}
      </header>
      {state === 'refused' && (
        <p class="log-note error" role="alert">
          {log.error}
        </p>
      )}
      {lines.dropped > 0 && (
        <p class="log-note muted">The start of this log is too far back to show. The download has it.</p>
      )}
      <Viewport
        label="Output"
        role="log"
        count={lines.all.length}
        start={lines.dropped}
        source={lines}
        row={row}
        digits={String(count).length}
        target={target}
        following={following}
        onFollow={setFollowing}
      >
        <p class="log-empty muted">{whyEmpty(log, run)}</p>
      </Viewport>
    </section>
  );
}
