import { dockerEngine } from './docker-engine.js';
import { EngineProxy, faults } from './engine-proxy.js';

export const INFO = {
  NCPU: 2,
  MemTotal: 2 ** 33,
  MemoryLimit: true,
  CpuCfsQuota: true,
  PidsLimit: true,
  DockerRootDir: '/no/such/folder',
};
export const VERSION = { Version: '29.0.0', ApiVersion: '1.52', MinAPIVersion: '1.44', Os: 'linux', Arch: 'amd64' };

/** A connected engine with no Docker behind it: it answers like Docker 29 to `connect`, and 404 to the rest. */
export async function fakeDocker(t, { info, settings, env } = {}) {
  const proxy = await EngineProxy.start(t, { upstream: null });
  proxy.on(/^GET \/version/, faults.reply(200, VERSION));
  proxy.on(/^GET \/info/, faults.reply(200, { ...INFO, SystemTime: new Date().toISOString(), ...info }));
  proxy.on(/^GET \/events/, faults.reply(200));
  const engine = dockerEngine('fake', { settings, env: { ...env, ...proxy.env } });
  return { proxy, engine, facts: await engine.connect() };
}

export const jsonLines = (...messages) => messages.map((message) => `${JSON.stringify(message)}\r\n`).join('');
