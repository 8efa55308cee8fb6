import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const wordsIn = (value) => (typeof value === 'string' ? [value] : Object.values(value ?? {}).flatMap(wordsIn));

function stream(response, events) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
}

/** A model API that holds each request until the test says what the model does next. */
export class StandInModel {
  /** The request that is waiting: `{ heard, response }`, where `heard` is all that came after the model's last step. */
  waiting;

  constructor(dialect) {
    this.dialect = dialect;
    this.server = createServer(async (request, response) => {
      if (request.url.split('?')[0] !== dialect.route) return response.writeHead(404).end();
      const body = await json(request);
      // The client has chores of its own for the model, such as naming the session.
      if (!dialect.isAgents(body)) return stream(response, dialect.say('A task'));
      const items = dialect.conversation(body);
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
    stream(this.waiting.response, events);
    this.waiting = undefined;
  }

  close() {
    this.server.close();
    this.server.closeAllConnections();
  }
}
