const PLACES: Record<string, string> = {
  host: 'a port of the host',
  neighbour: 'another container on its network',
  outside: 'an address beyond its network',
};

export interface ProbeFault {
  message: string;
  /** True if the probe reached something that should be blocked. */
  leaks: boolean;
}

/** Reads the output of the probe that tests an isolated network, and returns what is wrong, if anything. */
export function probeFault(output: string): ProbeFault | undefined {
  const { proxy, ...others } = JSON.parse(output) as Record<string, boolean>;
  const leaks = Object.keys(others).flatMap((name) => (others[name] ? [PLACES[name] ?? name] : []));
  if (leaks.length > 0) return { message: `A probe reached ${leaks.join(' and ')}.`, leaks: true };
  if (!proxy) return { message: 'A probe could not reach the proxy.', leaks: false };
  return 'neighbour' in others ? undefined : { message: 'The probe tried nothing that should be shut.', leaks: false };
}
