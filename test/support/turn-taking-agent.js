import { publishShop } from '#src/demo/contract-scenarios.js';
import { Conversation, turnTaking } from '#src/demo/conversation.js';
import { StandInForge } from '#src/demo/stand-in-forge.js';
import { eventually } from './eventually.js';
import { realisticImages } from './images.js';

/** A forge with the sample repository, which is the environment `shop` of the harness's Warp. */
export async function shopForge(t, h) {
  const forge = await new StandInForge().listen(process.env.HOST_IP);
  t.teardown(() => forge.close());
  await publishShop(h, forge);
  return forge;
}

/**
 * An agent in the realistic image that takes turns as Warp's CLI does: it fires whatever hooks its sandbox has, tells
 * Warp its state, and keeps the idle timer. Without a `harness` it is the built-in agent.
 */
export class TurnTakingAgent extends Conversation {
  /** The options are those of `Harness.payload`. The run is ended with `t`. */
  static async start(t, h, options) {
    const { user: image } = await realisticImages();
    const id = await h.dispatch({ image, script: turnTaking({ inContainer: true }), ...options });
    t.teardown(() => h.cancel(id, { force: true }));
    const agent = Object.assign(new TurnTakingAgent(h.warp, id), { h, id });
    agent.briefing = (await agent.next()).output;
    return agent;
  }

  /** The calls of one kind that Warp has taken about the run, parsed. */
  sent(kind) {
    return this.h.warp.received(kind, this.id).map(({ body }) => JSON.parse(body));
  }

  /** Resolves once the runtime has asked Warp about the run a few more times, and so has acted on what it shows. */
  async polled(times = 3) {
    await this.h.warp.until('run', this.id, this.h.warp.received('run', this.id).length + times);
  }

  verdictBecomes(verdict) {
    return eventually(`the verdict is ${verdict}`, async () => (await this.h.show(this.id)).verdict === verdict);
  }
}
