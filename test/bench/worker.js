import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

// A stand-in for Warp's worker. A POST assigns it a task, and is answered when the backend is done with that task.
// Like the worker under its default settings, it takes any number at once.

const { backend, env } = JSON.parse(process.argv[2]);
const { execute } = await import(`./${backend}-backend.js`);

const server = createServer(async (request, response) => {
  try {
    await execute(await buffer(request), env);
    response.end();
  } catch (error) {
    response.writeHead(500).end(error.message);
  }
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
