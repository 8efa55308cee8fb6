// This is apart from engines.ts so that the privileged firewall service loads no engine and none of their libraries.
export { serveFirewall } from '../engine/docker/firewall/service.js';
