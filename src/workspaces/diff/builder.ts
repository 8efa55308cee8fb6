import type { Masker } from '../../runs/secrets/masker.js';
import { binaryPatch } from './bodies.js';
import type { Diff, DiffOmission, FileDiff } from './diff.js';

/** About what a file's header takes in a patch. */
export const HEADER_BYTES = 200;

type Header = Omit<FileDiff, 'body' | 'binary' | 'masked'>;

/** Collects a diff's files, masked and within its limit. */
export class DiffBuilder {
  readonly diff: Diff;
  readonly fileLimit: number;
  #bytes = 0;

  constructor(
    folder: string,
    private readonly masker: Masker,
    private readonly limit: number,
  ) {
    this.diff = { folder: this.#mask(folder), repositories: [], files: [], omissions: [] };
    this.fileLimit = Math.floor(limit / 4);
  }

  get room(): number {
    return this.limit - this.#bytes;
  }

  addRepository(repository: Diff['repositories'][number]): void {
    this.diff.repositories.push({ ...repository, path: this.#mask(repository.path) });
  }

  omit(path: string, why: DiffOmission): void {
    this.diff.omissions.push({ path: this.#mask(path), why });
  }

  addText(header: Header, hunks: string): void {
    // Git ends a hunk's header with the start of an earlier line, which may be a part of a secret.
    const plain = hunks.replace(/(?<=^|\n)(@@ [^@]+ @@)[^\n]+/g, '$1');
    // Each line is masked apart from its sign, so that the hunks keep their form.
    const body = this.#mask(plain) === plain ? plain : plain.replace(/(?<=\n[ +-])[^\n]+/g, (line) => this.#mask(line));
    this.#add({ ...header, body, binary: false, masked: body !== plain || undefined });
  }

  addBinary(header: Header, content: string): void {
    if (this.#mask(content) !== content) this.omit(header.path, 'secret');
    else this.#add({ ...header, body: binaryPatch(content), binary: true });
  }

  #add(file: FileDiff): void {
    const bytes = file.body.length + HEADER_BYTES;
    if (bytes > this.room) return this.omit(file.path, 'over_limit');
    this.#bytes += bytes;
    this.diff.files.push({ ...file, path: this.#mask(file.path), oldPath: file.oldPath && this.#mask(file.oldPath) });
  }

  #mask(raw: string): string {
    return this.masker.split(Buffer.from(raw, 'latin1'), true).masked.toString('latin1');
  }
}
