import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const wordsIn = (value) => (typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(wordsIn));

/** A model API that holds each request until the test says what the model does next. */
export class StandInModel {
  /** The request that is waiting: `{ heard, response }`, where `heard` is all that came after the model's last step. */
  waiting;

  constructor(dialect) {
    this.dialect = dialect;
    this.server = createServer(async (request, response) => {
      if (request.url.split('?')[0] !== dialect.route) return response.writeHead(404).end();
      const items = dialect.conversation(await json(request));
      const heard = wordsIn(items.slice(items.findLastIndex(dialect.isModels) + 1)).join('\n');
      this.waiting = { heard, response };
    });
  }

  async listen(host) {
    await once(this.server.listen(0, host), 'listening');
    this.url = `http://${host}:${this.server.address().port}`;
    return this;
  }

  answer(events) {
    const { response } = this.waiting;
    this.waiting = undefined;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }
}
