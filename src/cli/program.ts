// Each of these adds its commands to the program, in the order that the help lists them.
import './core-commands.js';
import './contract-commands.js';
import './checkpoint-commands.js';
import './library-commands.js';

export { program } from './registry.js';
