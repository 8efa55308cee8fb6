import { useEffect, useState } from 'preact/hooks';
import { followStream } from '../data/stream.js';
import { Lines } from './lines.js';

export interface LogState {
  lines: Lines;
  state: 'loading' | 'live' | 'reconnecting' | 'ended' | 'refused';
  error?: string;
}

/** Reads a log from its start and follows it, with at most one render for each frame. */
export function useLog(path: string): LogState {
  const [log, setLog] = useState<LogState>(() => ({ lines: new Lines(), state: 'loading' }));
  useEffect(() => {
    const current: LogState = { lines: new Lines(), state: 'loading' };
    let frame = 0;
    const show = (changes: Partial<LogState>): void => {
      Object.assign(current, changes);
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(() => setLog({ ...current }));
    };
    const stop = followStream(path, {
      onOpen: () => show({ state: 'live' }),
      onMessage({ event, data }) {
        if (event === 'end') stop();
        else current.lines.append((JSON.parse(data) as { text: string }).text);
        show({ state: event === 'end' ? 'ended' : 'live' });
      },
      onBreak: ({ message }, final) => show({ state: final ? 'refused' : 'reconnecting', error: message }),
    });
    return () => {
      stop();
      cancelAnimationFrame(frame);
    };
  }, [path]);
  return log;
}
