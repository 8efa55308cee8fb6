// Each of these adds its commands to the program, in the order that the help lists them.
import './server.js';
import './runs.js';
import './contracts.js';
import './checkpoints.js';
import './library.js';
import { program } from './program.js';

const WITHOUT_JSON = ['serve', 'demo', 'logs', 'exec', 'dispatch', 'unshare'];

// The option is added here so that it comes last in each command's help.
for (const command of program.commands)
  if (!WITHOUT_JSON.includes(command.name())) command.option('--json', 'print JSON, for scripts');

export { program };
