// Each of these adds its commands to the program, in the order that the help lists them.
import './server.js';
import './runs.js';
import './contracts.js';
import './checkpoints.js';
import './library.js';

export { program } from './program.js';
