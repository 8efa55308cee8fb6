export interface VolumeEntry {
  source: string;
  target: string;
  /** The mount's options, such as `ro,z`. */
  options?: string;
}

/** Splits an entry of the `volumes` setting, which the schema has checked to be `SOURCE:/TARGET[:OPTIONS]`. */
export function parseVolume(entry: string): VolumeEntry {
  const [source = '', target = '', options] = entry.split(':');
  return { source, target, options };
}
