import debug from 'debug';

// With DEBUG=* dockerode would print registry credentials. This must run before dockerode is loaded.
if (process.env.DEBUG) debug.enable(`${process.env.DEBUG},-modem`);
