import { setTimeout as sleep } from 'node:timers/promises';
import Fastify from 'fastify';

// The floor: Fastify doing only what any server would have to.

const app = Fastify({ bodyLimit: 2 ** 23 });
const readers = new Set();

app.get('/follow', (_request, reply) => {
  reply.hijack().raw.writeHead(200).flushHeaders();
  readers.add(reply.raw);
});

app.post('/print', async ({ body: { text, times, pause } }) => {
  const bytes = Buffer.from(text);
  for (let time = 0; time < times; time++) {
    for (const reader of readers) reader.write(bytes);
    await sleep(pause);
  }
  for (const reader of readers) reader.end();
  readers.clear();
  return {};
});

process.send(await app.listen({ host: '127.0.0.1', port: 0 }));
