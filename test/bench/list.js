/** Each benchmark's file and function, under the command that provides its engine. */
export const GROUPS = [
  {
    // Docker 28 needs root. Without it, the engine is the one that is running.
    command: ['env', ...(process.getuid() === 0 ? ['TEST_DOCKER=28'] : []), 'scripts/with-docker.sh', process.execPath],
    benchmarks: {
      start: ['./against-worker.js', 'start'],
      registry: ['./against-worker.js', 'distantRegistry'],
      burst: ['./against-worker.js', 'burst'],

      nomad: ['./against-nomad.js', 'nomad'],
      history: ['./scale.js', 'history'],
      backlog: ['./scale.js', 'backlog'],
      idle: ['./scale.js', 'idle'],
      flood: ['./logs.js', 'flood'],
      readers: ['./logs.js', 'readers'],
      hooks: ['./hooks.js', 'hooks'],
      gate: ['./gate.js', 'gate'],
      fleet: ['./fleet.js', 'fleet'],
    },
  },
  { command: ['test/e2e/kubernetes/run.sh'], benchmarks: { pods: ['./pods.js', 'pods'] } },
];

/** These run only when they are named, since they take more than five minutes. */
export const ON_REQUEST = ['fleet'];

export const BENCHMARKS = Object.assign({}, ...GROUPS.map(({ benchmarks }) => benchmarks));
