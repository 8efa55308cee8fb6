import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';

/** Rows are rendered and measured in blocks. A block that has not been measured is assumed to have no wrapped row. */
const BLOCK_ROWS = 25;
const ROW_PX = 20;
const MARGIN_PX = 400;

/** A row to bring into view. Each new object does so once. */
export interface Target {
  position: number;
  /** True to put the row at the top, and not only somewhere in view. */
  atTop?: boolean;
}

interface Props {
  label: string;
  role: 'log' | 'group';
  count: number;
  /** The position of the first row. It grows as rows are dropped from the start. */
  start?: number;
  /** When this or `start` changes, the heights that were measured are forgotten. */
  source: unknown;
  /** A row must be at least ROW_PX high, and have its position in `data-position`. */
  row: (position: number) => JSX.Element;
  /** How many digits the widest line number has. */
  digits: number;
  target?: Target;
  /** True while the view stays at the end. */
  following: boolean;
  onFollow: (following: boolean) => void;
  /** Called with the positions of the first and the last row in view. */
  onView?: (first: number, last: number) => void;
  /** Shown while there are no rows. */
  children: ComponentChildren;
}

/** The offset of each block's top, followed by that of the last block's bottom. */
function topsOf(count: number, heights: number[]): number[] {
  const tops = [0];
  for (let block = 0, top = 0; block * BLOCK_ROWS < count; block++) {
    const rows = Math.min(BLOCK_ROWS, count - block * BLOCK_ROWS);
    top += Math.max(heights[block] ?? 0, rows * ROW_PX);
    tops.push(top);
  }
  return tops;
}

function reveal(view: HTMLElement, { offsetTop }: HTMLElement): void {
  const inView = offsetTop >= view.scrollTop && offsetTop + ROW_PX <= view.scrollTop + view.clientHeight;
  if (!inView) view.scrollTop = offsetTop - view.clientHeight / 2;
}

function rowsInView(view: HTMLElement): number[] {
  const { scrollTop, clientHeight } = view;
  return [...view.querySelectorAll<HTMLElement>('[data-position]')]
    .filter(
      ({ offsetTop, offsetHeight }) => offsetTop + offsetHeight > scrollTop && offsetTop < scrollTop + clientHeight,
    )
    .map(({ dataset }) => Number(dataset.position));
}

/** Scrolls through any number of wrapped rows, with only those near the view in the document. */
export function Viewport(props: Props): JSX.Element {
  const { label, role, count, start = 0, source, row, digits, target, following, onFollow, onView, children } = props;
  const box = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, target: target }).current;
  const [, setRenders] = useState(0);
  const renderAgain = (): void => setRenders((renders) => renders + 1);
  const heights = useMemo((): number[] => [], [source, start]);

  const tops = topsOf(count, heights);
  const total = tops.at(-1) ?? 0;
  const newTarget = target !== last.target ? target : undefined;
  const newTargetTop = newTarget && tops[Math.floor((newTarget.position - start) / BLOCK_ROWS)];
  // The window's height is an upper bound for the view's.
  const top = Math.min(newTargetTop ?? (following ? total : (box.current?.scrollTop ?? 0)), total - innerHeight);
  const blockAt = (offset: number): number => tops.findLastIndex((each) => each <= offset);
  const first = Math.max(blockAt(top - MARGIN_PX), 0);
  const end = Math.min(blockAt(top + innerHeight + MARGIN_PX) + 1, tops.length - 1);
  const blocks = Array.from({ length: Math.max(end - first, 0) }, (_, index) => first + index);

  useLayoutEffect(() => {
    const view = box.current;
    if (!view) return;
    // A block above the view that is taller than was assumed must not push down what is being read.
    let shift = 0;
    view.querySelectorAll<HTMLElement>('.block').forEach(({ offsetHeight }, index) => {
      const [from = 0, to = 0] = tops.slice(first + index, first + index + 2);
      if (to <= view.scrollTop) shift += offsetHeight - (to - from);
      heights[first + index] = offsetHeight;
    });
    const wanted = newTarget && view.querySelector<HTMLElement>(`[data-position="${newTarget.position}"]`);
    last.target = target;
    if (wanted && newTarget.atTop) view.scrollTop = wanted.offsetTop;
    else if (wanted) reveal(view, wanted.querySelector('mark') ?? wanted);
    else if (following) view.scrollTop = view.scrollHeight;
    else if (shift) view.scrollTop += shift;
    if (wanted || following || shift) last.top = view.scrollTop;
    // Blocks that have become shorter than they were when last measured may no longer fill the view.
    if ((topsOf(count, heights).at(-1) ?? 0) < total) renderAgain();
    const seen = onView ? rowsInView(view) : [];
    if (seen.length > 0) onView?.(Math.min(...seen), Math.max(...seen));
  });

  useLayoutEffect(() => {
    const observer = new ResizeObserver(renderAgain);
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);

  const onScroll = (): void => {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = box.current ?? {};
    const atEnd = scrollHeight - scrollTop - clientHeight < 2;
    if (scrollTop < last.top && !atEnd) onFollow(false);
    if (scrollTop > last.top && atEnd) onFollow(true);
    last.top = scrollTop;
    renderAgain();
  };

  // The browser's own Home and End animate towards a position that changes as blocks are measured.
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key !== 'Home' && event.key !== 'End') return;
    event.preventDefault();
    onFollow(event.key === 'End');
    if (event.key === 'Home') box.current?.scrollTo(0, 0);
  };

  const style = {
    paddingTop: `${tops[first] ?? 0}px`,
    paddingBottom: `${total - (tops[end] ?? 0)}px`,
    '--digits': Math.max(digits, 3),
  };
  return (
    <div
      class="viewport"
      ref={box}
      role={role}
      aria-live="off"
      aria-label={label}
      tabIndex={0}
      onScroll={onScroll}
      onKeyDown={onKeyDown}
    >
      {count === 0 && children}
      <div style={style}>
        {blocks.map((block) => (
          <div class="block" key={block}>
            {Array.from({ length: Math.min(BLOCK_ROWS, count - block * BLOCK_ROWS) }, (_, index) =>
              row(start + block * BLOCK_ROWS + index),
            )}
          </div>
        ))}
      </div>
    </div>
  );
}
