import type { JSX } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { formatCount } from '../format.js';
import { IconButton } from '../ui/buttons.js';
import { Icon } from '../ui/icon.js';
import { type Target, Viewport } from '../ui/viewport.js';
import { Literal } from '../ui/visible.js';
import { type ChangedFile, type DiffRow, diffRows, digitsIn, keyOf } from './diff-rows.js';
import { DiffLine, FileHeading } from './row-views.js';

/** Changed files and their lines in one scrolling view, which can be filtered, collapsed and stepped through by file. */
export function DiffView({ files: allFiles }: { files: ChangedFile[] }): JSX.Element {
  const [filter, setFilter] = useState('');
  const [collapsed, setCollapsed] = useState<ReadonlySet<string>>(new Set());
  const [currentKey, setCurrentKey] = useState<string>();
  const [target, setTarget] = useState<Target>();
  const [following, setFollowing] = useState(false);
  const files = useMemo(() => {
    const wanted = filter.trim().toLowerCase();
    return allFiles.filter(({ path, old_path }) => [path, old_path].some((one) => one?.toLowerCase().includes(wanted)));
  }, [allFiles, filter]);
  const rows = useMemo(() => diffRows(files, collapsed), [files, collapsed]);
  const digits = useMemo(() => digitsIn(rows), [rows]);
  const indexes = useMemo(() => new Map(files.map((file, index) => [keyOf(file), index])), [files]);
  const index = indexes.get(currentKey ?? '') ?? 0;
  const current = files[index];

  const goTo = (file: ChangedFile | undefined, among = rows, atTop = true): void => {
    if (!file) return;
    setCurrentKey(keyOf(file));
    setTarget({ position: among.findIndex((row) => row.file === file), atTop });
    setFollowing(false);
  };
  const collapse = (keys: Set<string>, file: ChangedFile | undefined, atTop: boolean): void => {
    setCollapsed(keys);
    goTo(file, diffRows(files, keys), atTop);
  };
  const toggle = (file: ChangedFile): void => {
    const keys = new Set(collapsed);
    if (!keys.delete(keyOf(file))) keys.add(keyOf(file));
    collapse(keys, file, false);
  };
  const anyOpen = useMemo(() => files.some((file) => !collapsed.has(keyOf(file))), [files, collapsed]);
  const toggleAll = (): void => collapse(new Set(anyOpen ? files.map(keyOf) : []), current, true);
  const changeFilter = (text: string): void => {
    setFilter(text);
    setCurrentKey(undefined);
    setTarget({ position: 0, atTop: true });
    setFollowing(false);
  };

  /** Once the current file has scrolled out of view, the file at the top takes its place. */
  const onView = (first: number, last: number): void => {
    if (!rows.slice(first, last + 1).some(({ file }) => file === current))
      setCurrentKey(keyOf((rows[first] as DiffRow).file));
  };
  const shortcuts: Record<string, () => void> = {
    n: () => goTo(files[index + 1]),
    p: () => goTo(files[index - 1]),
    Enter: () => current && toggle(current),
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const action = event.ctrlKey || event.metaKey || event.altKey ? undefined : shortcuts[event.key];
    if (action) event.preventDefault();
    action?.();
  };

  const row = (position: number): JSX.Element => {
    const one = rows[position] as DiffRow;
    if (one.kind !== 'file') return <DiffLine key={position} row={one} position={position} />;
    const { file } = one;
    return (
      <FileHeading
        key={position}
        file={file}
        position={position}
        current={file === current}
        open={!collapsed.has(keyOf(file))}
        onToggle={() => toggle(file)}
      />
    );
  };

  return (
    <div class="diff">
      <div class="diff-tools">
        <div class="search">
          <Icon name="search" />
          {/* In a dialog, Enter in a field would confirm the dialog. */}
          <input
            aria-label="Filter the files"
            placeholder="Filter the files"
            autocomplete="off"
            value={filter}
            onInput={({ currentTarget }) => changeFilter(currentTarget.value)}
            onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
          />
        </div>
        <button class="button" type="button" onClick={toggleAll}>
          {anyOpen ? 'Collapse all' : 'Expand all'}
        </button>
        <p class="diff-place muted small" role="status">
          {current && (
            <>
              <span class="number">
                {formatCount(index + 1)} of {formatCount(files.length)}
              </span>{' '}
              <Literal text={current.path} />
            </>
          )}
        </p>
        <IconButton icon="up" label="Previous file" title="Previous file (p)" onClick={() => goTo(files[index - 1])} />
        <IconButton icon="down" label="Next file" title="Next file (n)" onClick={() => goTo(files[index + 1])} />
      </div>
      <div onKeyDown={onKeyDown}>
        <Viewport
          label="Changed files. Press n or p for the next or previous one, and Enter to collapse it"
          role="group"
          count={rows.length}
          source={filter}
          row={row}
          digits={digits}
          target={target}
          following={following}
          onFollow={setFollowing}
          onView={onView}
        >
          <p class="card-body muted">No changed file has that in its path.</p>
        </Viewport>
      </div>
    </div>
  );
}
