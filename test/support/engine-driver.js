import { randomBytes } from 'node:crypto';
import { text } from 'node:stream/consumers';
import { readMark } from '#src/runs/sandboxes/probe.js';
import { launchScript, shellCommand } from '#src/runs/sandboxes/script.js';
import { eventually } from './eventually.js';

export const WAIT = shellCommand('wait.sh');
export const MiB = 2 ** 20;
export const newInstance = () => randomBytes(4).toString('hex');

/** Joins one stream of some log batches. */
export function printed(batches, stream = 'stdout') {
  return Buffer.concat(batches.flatMap(({ parts }) => parts.filter((p) => p.stream === stream).map((p) => p.bytes)));
}

/** Uses an engine as the runtime does, with the real launch scripts and no server. */
export class Driver {
  /** Connects, and removes all of the instance's things when `t` ends. */
  static async start(t, engine, instance, imageName) {
    const driver = Object.assign(new Driver(), { engine, instance, facts: await engine.connect() });
    t.teardown(async () => {
      await Promise.all((await engine.sandboxes.list()).map(({ name }) => engine.sandboxes.remove(name)));
      await engine.purge();
    });
    driver.image = imageName && (await engine.images.find(imageName));
    return driver;
  }

  newName() {
    return `oz-${this.instance}-agent-${randomBytes(6).toString('hex')}`;
  }

  shape(changes) {
    return { role: 'agent', image: this.image, sidecars: [], memory: 256 * MiB, ...changes };
  }

  /** Makes an empty sandbox, and gives its name. */
  async create(shape) {
    const name = this.newName();
    await this.engine.sandboxes.create(name, this.shape(shape), WAIT);
    return name;
  }

  /** Sends a sandbox a shell script, and gives the launch mark that it answers with. */
  async sendScript(name, script, { env = {}, args = [] } = {}) {
    const channel = await this.engine.sandboxes.attach(name);
    const first = new Promise((resolve) => channel.output.once('data', resolve).once('end', () => resolve('')));
    channel.input.write(launchScript('tag', new Map(Object.entries(env)), ['sh', '-c', script, 'sh', ...args]).text);
    return readMark(String(await first.finally(() => channel.close())));
  }

  async launch(script, { shape, ...options } = {}) {
    const name = await this.create(shape);
    await this.sendScript(name, script, options);
    return name;
  }

  stopped(name) {
    return eventually(`${name} has stopped`, async () => {
      const status = await this.engine.sandboxes.status(name);
      return status.state !== 'running' && status;
    });
  }

  async batches(name, options) {
    const batches = [];
    for await (const batch of this.engine.sandboxes.logs(name, { follow: false, ...options })) batches.push(batch);
    return batches;
  }

  /** Standard output so far, without the launch mark. */
  async output(name) {
    return String(printed(await this.batches(name))).replace(/^oz-runtime launched .*\n/, '');
  }

  prints(name, words) {
    return eventually(`${name} prints ${words}`, async () => (await this.output(name)).includes(words));
  }

  /** Runs a script to its end, and gives the last status with `name`, `stdout` and `stderr`. */
  async run(script, options) {
    const name = await this.launch(script, options);
    const status = await this.stopped(name);
    const stderr = String(printed(await this.batches(name), 'stderr'));
    return { ...status, name, stdout: await this.output(name), stderr };
  }

  /** The standard output of a script that is run beside a sandbox's command. */
  async exec(name, script) {
    const channel = await this.engine.sandboxes.exec(name, ['/bin/sh', '-c', script]);
    return text(channel.output).finally(() => channel.close());
  }
}
