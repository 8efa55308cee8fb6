import spawning from 'process-on-spawn';
import './compile-cache.js';

// tap would load its own tracing into every process that a test starts, which doubles a server's start-up.
spawning.removeAllListeners();
delete process.env.NODE_OPTIONS;
