/** Each benchmark's file and function, under the command that provides its engine. */
export const GROUPS = [
  {
    command: ['scripts/with-docker.sh', process.execPath],
    benchmarks: {
      start: ['./latency.js', 'start'],
      checks: ['./latency.js', 'registryChecks'],
      'first-sight': ['./latency.js', 'firstSight'],
      burst: ['./throughput.js', 'burst'],

      history: ['./scale.js', 'history'],
      backlog: ['./scale.js', 'backlog'],
      idle: ['./scale.js', 'idle'],
      flood: ['./logs.js', 'flood'],
      readers: ['./logs.js', 'readers'],
      cli: ['./command-line.js', 'commandLine'],
      hooks: ['./hooks.js', 'hooks'],
      gate: ['./gate.js', 'gate'],
      checkpoints: ['./checkpoints.js', 'checkpoints'],
      fleet: ['./fleet.js', 'fleet'],
    },
  },
  { command: ['test/e2e/kubernetes/run.sh'], benchmarks: { pods: ['./pods.js', 'pods'] } },
];

export const BENCHMARKS = Object.assign({}, ...GROUPS.map(({ benchmarks }) => benchmarks));
