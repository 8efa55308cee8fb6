import { shopForge, TurnTakingAgent } from './turn-taking-agent.js';

/** Its check fails until the sample's bug is fixed. */
export const SHOP_CONTRACT = {
  title: 'Fix and prove',
  objective: 'The bug is fixed',
  verifier: { checks: [{ id: 'unit', command: 'grep -q Math.round src/totals.js' }] },
};

/** Starts a forge, and gives it with a function that starts an agent in a clone of the sample repository. */
export async function shopAgents(t, h) {
  const forge = await shopForge(t, h);
  const env = { GITHUB_ACCESS_TOKEN: forge.token };
  const start = (t, options) =>
    TurnTakingAgent.start(t, h, { harness: 'claude', environment: 'shop', contract: SHOP_CONTRACT, env, ...options });
  return { forge, start };
}

/** Ends an agent's run, and gives the run once its verdict is settled. */
export async function end({ h, id }) {
  await h.cancel(id, { force: true });
  return h.finished(id);
}

/** Has the run verified, and gives the entry. */
export const verify = async ({ h, id }) => (await h.request('POST', `/v1/runs/${id}/verifications`)).body;
