import { writeFileSync } from 'node:fs';
import { offlineApp } from '../test/support/offline-app.js';

const { request, close } = await offlineApp();
writeFileSync(new URL('../openapi.yaml', import.meta.url), (await request('GET', '/openapi.yaml')).text);
await close();
