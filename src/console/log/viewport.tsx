import type { ComponentChildren, JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Lines } from './lines.js';
import { Row } from './row.js';

/** Lines are rendered and measured in blocks. One that has not been seen is taken to have no wrapped line. */
const BLOCK = 25;
const ROW_PX = 20;
const MARGIN_PX = 400;

interface Props {
  lines: Lines;
  page: string;
  pattern?: RegExp;
  /** The line to bring into view. Each new object does so once. */
  target?: { place: number };
  following: boolean;
  onFollow: (following: boolean) => void;
  /** Shown while there are no lines. */
  children: ComponentChildren;
}

/** The top of each block, and then the bottom of the last. */
function topsOf(count: number, heights: number[]): number[] {
  const tops = [0];
  for (let block = 0, top = 0; block * BLOCK < count; block++) {
    const rows = Math.min(BLOCK, count - block * BLOCK);
    tops.push((top += Math.max(heights[block] ?? 0, rows * ROW_PX)));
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
  const own = useRef({ top: 0, reached: target }).current;
  const [, setRenders] = useState(0);
  const renderAgain = (): void => setRenders((count) => count + 1);
  const heights = useMemo((): number[] => [], [lines, lines.dropped]);

  const { all, dropped } = lines;
  const tops = topsOf(all.length, heights);
  const total = tops.at(-1) ?? 0;
  const sought = target !== own.reached ? target : undefined;
  const soughtTop = sought && tops[Math.floor((sought.place - dropped) / BLOCK)];
  // The window's height stands for the view's, which it always covers.
  const top = Math.min(soughtTop ?? (following ? total : (box.current?.scrollTop ?? 0)), total - innerHeight);
  const first = Math.max(
    tops.findLastIndex((each) => each <= top - MARGIN_PX),
    0,
  );
  const end = Math.min(tops.findLastIndex((each) => each <= top + innerHeight + MARGIN_PX) + 1, tops.length - 1);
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
    const row = sought && view.querySelector<HTMLElement>(`[data-place="${sought.place}"]`);
    own.reached = target;
    if (row) reveal(view, row.querySelector('mark') ?? row);
    else if (following) view.scrollTop = view.scrollHeight;
    else if (shift) view.scrollTop += shift;
    else return;
    own.top = view.scrollTop;
  });

  useLayoutEffect(() => {
    const observer = new ResizeObserver(renderAgain);
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);

  const onScroll = (): void => {
    const { scrollTop = 0, scrollHeight = 0, clientHeight = 0 } = box.current ?? {};
    const atEnd = scrollHeight - scrollTop - clientHeight < 2;
    if (scrollTop < own.top && !atEnd) onFollow(false);
    if (scrollTop > own.top && atEnd) onFollow(true);
    own.top = scrollTop;
    renderAgain();
  };

  // The browser's own Home and End glide towards a position that changes as blocks are measured.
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
            {all.slice(block * BLOCK, (block + 1) * BLOCK).map((line, index) => {
              const place = dropped + block * BLOCK + index;
              return (
                <Row
                  key={place}
                  line={line}
                  place={place}
                  page={page}
                  pattern={pattern}
                  current={place === target?.place}
                />
              );
            })}
          </div>
        ))}
      </div>
    </div>
  );
}
