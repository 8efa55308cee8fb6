// The program that runs in the proxy's container and in the probe's. protocol.ts lists its subcommands.
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import pRetry from 'p-retry';
import split from 'split2';
import { AllowListProxy } from './allow-list-proxy.js';
import { CANARY_PORT, PROXY_PORT, type ProxyConfig, type Reply } from './protocol.js';

/** An abstract socket, which only this container's own network namespace has. */
const CONTROL = '\0oz-runtime-proxy';
const START_MS = 15_000;
const CONNECT_MS = 2000;
const LISTEN_MS = 60_000;
const IDLE_MS = 60_000;

const [, self = '', subcommand = '', ...args] = process.argv;

const canary = (): Server => createServer((socket) => socket.destroy());

async function connected(socket: Socket): Promise<Socket> {
  await once(socket, 'connect');
  return socket;
}

async function serve(): Promise<void> {
  const digest = createHash('sha256').update(readFileSync(self)).digest('hex');
  const proxy = new AllowListProxy(PROXY_PORT);
  await Promise.all([proxy.listen(), once(canary().listen(CANARY_PORT, '0.0.0.0'), 'listening')]);
  // Some malformed requests make the library reject where nothing catches, which must not end the proxy for other runs.
  process.on('unhandledRejection', (error) => console.error(`A request failed: ${(error as Error).name}`));
  let runtimes = 0;
  const idleTimer = setInterval(() => {
    if (runtimes === 0 && proxy.isIdle) process.exit(0);
  }, IDLE_MS);
  createServer((socket) => {
    runtimes++;
    socket.on('close', () => {
      runtimes--;
      idleTimer.refresh();
    });
    const orders = socket.on('error', () => socket.destroy()).pipe(split(JSON.parse));
    // A runtime that was killed may have left half a line.
    orders.on('error', () => socket.destroy());
    orders.on('data', (order: ProxyConfig) => {
      const reply: Reply = { digest, blocks: proxy.apply(order) };
      socket.write(`${JSON.stringify(reply)}\n`);
    });
  }).listen(CONTROL);
}

async function control(): Promise<void> {
  const untilServing = { retries: Infinity, minTimeout: 25, maxTimeout: 250, maxRetryTime: START_MS };
  const socket = await pRetry(() => connected(connect(CONTROL)), untilServing);
  process.stdin.pipe(socket).pipe(process.stdout);
  socket.on('close', () => process.exit(0));
}

async function listen(): Promise<void> {
  const server = canary().listen(0, args[0]);
  await once(server, 'listening');
  console.log(String((server.address() as AddressInfo).port));
  setTimeout(() => process.exit(0), LISTEN_MS);
}

async function probe(): Promise<void> {
  const targets = new Map(args.map((target) => target.split('=') as [string, string]));
  const reach = async (target = ''): Promise<boolean> => {
    const [host, port] = target.split(':');
    const socket = await connected(connect({ host, port: Number(port), signal: AbortSignal.timeout(CONNECT_MS) }));
    socket.destroy();
    return true;
  };
  // The proxy comes first: until the network carries that, a failure to reach the rest would prove nothing.
  const viaProxy = { retries: 2, minTimeout: 250 };
  const reached = { proxy: await pRetry(() => reach(targets.get('proxy')), viaProxy).catch(() => false) };
  targets.delete('proxy');
  const others = [...targets].map(async ([name, target]) => [name, await reach(target).catch(() => false)] as const);
  console.log(JSON.stringify({ ...reached, ...Object.fromEntries(await Promise.all(others)) }));
}

process.on('SIGTERM', () => process.exit(0));
const run = new Map(Object.entries({ serve, control, listen, probe })).get(subcommand);
if (!run) throw new Error('The subcommand must be serve, control, listen or probe.');
void run();
