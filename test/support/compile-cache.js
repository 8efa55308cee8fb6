import { join } from 'node:path';

// The servers and commands that tests start share V8's compiled code, which shortens each start.
process.env.NODE_COMPILE_CACHE = join(import.meta.dirname, '../../node_modules/.cache/node');
