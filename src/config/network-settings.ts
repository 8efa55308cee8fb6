import { Type } from 'typebox';
import { parseReference } from '../image-names/reference.js';
import { Matching, parsed } from './values.js';

export const NetworkSettings = {
  allowed_hosts: Type.Array(
    Matching(
      /^(\*\.)?[a-z\d.-]{1,253}(:\d{1,5})?$/i,
      'a host with no scheme or path, such as github.com, *.example.com or git.example.com:8443',
    ),
    { default: [], description: 'Hosts that every run under [`deny_network`](network.md) may reach.' },
  ),
  proxy_image: parsed((text) => parseReference(text) && text, 'an image reference such as node:26-trixie-slim', {
    default: 'node:26-trixie-slim',
    description: "Any image with Node 20 or later, for `deny_network`'s proxy. Compose uses the runtime's own.",
  }),
};
