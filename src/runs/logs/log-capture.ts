import type { LogBatch } from '../../engine/sandboxes.js';
import type { Core } from '../core.js';
import { LAUNCH_MARK } from '../sandboxes/script.js';
import type { Masker } from '../secrets/masker.js';
import type { Execution } from '../store/execution.js';

const FLUSH_MS = 100;
const FLUSH_BYTES = 2 ** 20;
const GAP = Buffer.from('[oz-runtime: the engine dropped some output here before it could be read]\n');
const STREAMS = ['stdout', 'stderr'] as const;

/** Where copying goes on from. It is stored encrypted, in the `checkpoint` column of `logs`. */
interface ResumePoint {
  cursor?: string;
  /** Whether the launch mark, the first line of standard output, has gone by. */
  marked: boolean;
  /** The bytes of each stream that the masker holds back, in base64, because they may be the start of a secret. */
  stdout: string;
  stderr: string;
}

type Dependencies = Pick<Core, 'engine' | 'logs' | 'secretStore' | 'cipher'>;

/** Masks batches of output, and stores them together with the point from which to resume. */
class Copy {
  cursor: string | undefined;
  #marked: boolean;
  readonly #held: Record<(typeof STREAMS)[number], Buffer>;
  #ready: Buffer[] = [];
  #readyBytes = 0;
  #changed = false;
  #masker: Masker | undefined;

  constructor(
    private readonly deps: Dependencies,
    private readonly execution: Execution,
  ) {
    const { resume_point: encrypted } = deps.logs.state(execution.key);
    const saved: ResumePoint = encrypted
      ? (JSON.parse(deps.cipher.decrypt(encrypted)) as ResumePoint)
      : { marked: false, stdout: '', stderr: '' };
    this.cursor = saved.cursor;
    this.#marked = saved.marked;
    this.#held = { stdout: Buffer.from(saved.stdout, 'base64'), stderr: Buffer.from(saved.stderr, 'base64') };
  }

  take({ parts, cursor, gap }: LogBatch): void {
    if (gap) this.#gap();
    for (const { stream, bytes } of parts) {
      this.#mask(stream, stream === 'stdout' && !this.#marked ? this.#withoutMark(bytes, gap) : bytes, false);
    }
    this.cursor = cursor;
    this.#changed = true;
    if (this.#readyBytes >= FLUSH_BYTES) this.flush();
  }

  /** Passes on the bytes that the masker has held back. */
  release(): void {
    for (const stream of STREAMS) this.#mask(stream, Buffer.alloc(0), true);
  }

  flush(): void {
    if (!this.#changed) return;
    const { stdout, stderr } = this.#held;
    const resumePoint: ResumePoint = {
      cursor: this.cursor,
      marked: this.#marked,
      stdout: stdout.toString('base64'),
      stderr: stderr.toString('base64'),
    };
    const { cipher, logs } = this.deps;
    logs.append(this.execution.key, Buffer.concat(this.#ready), cipher.encrypt(JSON.stringify(resumePoint)));
    this.#ready = [];
    this.#readyBytes = 0;
    this.#changed = false;
  }

  #gap(): void {
    this.release();
    this.#ready.push(GAP);
  }

  #withoutMark(bytes: Buffer, gapNoted: boolean): Buffer {
    this.#marked = true;
    if (bytes.toString('latin1', 0, LAUNCH_MARK.length) === LAUNCH_MARK) return bytes.subarray(bytes.indexOf('\n') + 1);
    if (!gapNoted) this.#gap();
    return bytes;
  }

  #mask(stream: (typeof STREAMS)[number], bytes: Buffer, end: boolean): void {
    const before = this.#held[stream];
    if (before.length + bytes.length === 0) return;
    // Without its secrets an execution's output cannot be masked, so none of it is kept.
    this.#masker ??= this.deps.secretStore.masker(this.execution);
    if (!this.#masker) return;
    const { masked, held } = this.#masker.split(before.length > 0 ? Buffer.concat([before, bytes]) : bytes, end);
    this.#held[stream] = held;
    this.#ready.push(masked);
    this.#readyBytes += masked.length;
    this.#changed = true;
  }
}

/** Copies sandboxes' output into the log store. An execution's calls must not overlap, as each resumes the last. */
export class LogCapture {
  constructor(private readonly deps: Dependencies) {}

  /** Copies until the engine ends the stream, or the signal does. */
  async follow(execution: Execution, sandbox: string, signal: AbortSignal): Promise<void> {
    const copy = new Copy(this.deps, execution);
    let timer: NodeJS.Timeout | undefined;
    const flushSoon = (): void => {
      timer = undefined;
      try {
        copy.flush();
      } catch {
        // The disk is full. The output stays in memory, and the next flush tries again or ends the copy.
      }
    };
    try {
      const batches = this.deps.engine.sandboxes.logs(sandbox, { cursor: copy.cursor, follow: true, signal });
      for await (const batch of batches) {
        copy.take(batch);
        timer ??= setTimeout(flushSoon, FLUSH_MS);
      }
    } finally {
      clearTimeout(timer);
      copy.flush();
    }
  }

  /** Copies the rest of a stopped sandbox's output. */
  async drain(execution: Execution, sandbox: string): Promise<void> {
    const copy = new Copy(this.deps, execution);
    for await (const batch of this.deps.engine.sandboxes.logs(sandbox, { cursor: copy.cursor, follow: false }))
      copy.take(batch);
    copy.release();
    copy.flush();
  }
}
