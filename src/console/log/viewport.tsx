import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Lines } from './lines.js';
import { Row } from './row.js';

/** Lines are rendered and measured in blocks. A block that has not been measured is assumed to have no wrapped line. */
const BLOCK_LINES = 25;
const ROW_PX = 20;
const MARGIN_PX = 400;

interface Props {
  lines: Lines;
  page: string;
  pattern?: RegExp;
  /** The line to bring into view. Each new object does so once. */
  target?: { position: number };
  following: boolean;
  onFollow: (following: boolean) => void;
  /** Shown while there are no lines. */
  children: ComponentChildren;
}

/** The offset of each block's top, followed by that of the last block's bottom. */
function topsOf(count: number, heights: number[]): number[] {
  const tops = [0];
  for (let block = 0, top = 0; block * BLOCK_LINES < count; block++) {
    const rows = Math.min(BLOCK_LINES, count - block * BLOCK_LINES);
    top += Math.max(heights[block] ?? 0, rows * ROW_PX);
    tops.push(top);
  }
  return tops;
}

function reveal(view: HTMLElement, { offsetTop }: HTMLElement): void {
  const inView = offsetTop >= view.scrollTop && offsetTop + ROW_PX <= view.scrollTop + view.clientHeight;
  if (!inView) view.scrollTop = offsetTop - view.clientHeight / 2;
}

/** Scrolls through any number of wrapped lines, with only those near the view in the document. */
export function Viewport({ lines, page, pattern, target, following, onFollow, children }: Props): JSX.Element {
  const box = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, target: target }).current;
  const [, setRenders] = useState(0);
  const renderAgain = (): void => setRenders((count) => count + 1);
  const heights = useMemo((): number[] => [], [lines, lines.dropped]);

  const { all, dropped } = lines;
  const tops = topsOf(all.length, heights);
  const total = tops.at(-1) ?? 0;
  const newTarget = target !== last.target ? target : undefined;
  const newTargetTop = newTarget && tops[Math.floor((newTarget.position - dropped) / BLOCK_LINES)];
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
    const row = newTarget && view.querySelector<HTMLElement>(`[data-position="${newTarget.position}"]`);
    last.target = target;
    if (row) reveal(view, row.querySelector('mark') ?? row);
    else if (following) view.scrollTop = view.scrollHeight;
    else if (shift) view.scrollTop += shift;
    else return;
    last.top = view.scrollTop;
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
    '--digits': Math.max(String(all.at(-1)?.number ?? 0).length, 3),
  };
  return (
    <div
      class="viewport"
      ref={box}
      role="log"
      aria-live="off"
      aria-label="Output"
      tabIndex={0}
      onScroll={onScroll}
      onKeyDown={onKeyDown}
    >
      {all.length === 0 && children}
      <div style={style}>
        {blocks.map((block) => (
          <div class="block" key={block}>
            {all.slice(block * BLOCK_LINES, (block + 1) * BLOCK_LINES).map((line, index) => {
              const position = dropped + block * BLOCK_LINES + index;
              const current = position === target?.position;
              return (
                <Row key={position} line={line} position={position} page={page} pattern={pattern} current={current} />
              );
            })}
          </div>
        ))}
      </div>
    </div>
  );
}
