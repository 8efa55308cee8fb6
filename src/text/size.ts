import bytes from 'bytes';

export function formatSize(count: number): string {
  return (bytes.format(count, { unitSeparator: ' ', decimalPlaces: 1 }) ?? '').replace(/([KMGTP])B/, '$1iB');
}
