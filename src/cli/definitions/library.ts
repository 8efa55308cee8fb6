import { Option } from 'commander';
import { command, program } from './program.js';

const PRESET =
  'A preset is NAME for its latest version, or NAME@2. If a contract and a verifier\nhave one name, put contracts/ or verifiers/ before it.';
const CHOICE = `With no presets named, it holds every version of all of them. A contract brings\nthe verifier that it names.\n\n${PRESET}`;

program.commandsGroup('The library:');

command('presets [preset]', 'list the presets, or print one', {
  load: async () => (await import('../commands/presets.js')).presets,
  notes: PRESET,
  examples: ['presets', 'presets fix-and-prove@2 > contract.json', 'presets node-ci --versions'],
}).option('--versions', "list the preset's versions");

command('save <name> <file>', "save a preset's next version", {
  load: async () => (await import('../commands/presets.js')).save,
  notes: 'The file is JSON or YAML. It is a verifier if it has `checks` at its top, and\notherwise a contract.',
  examples: ['save fix-and-prove contract.json', 'save node-ci checks.yaml'],
});

command('migrate <contract>', 'turn inferred rules into typed ones', {
  load: async () => (await import('../commands/presets.js')).migrate,
  notes: "The result is saved as the preset's next version. With --file it is printed, and\nnothing is saved.",
  examples: ['migrate careful', 'migrate --file contract.yaml > typed.json'],
}).option('--file', 'the contract is a file, and not a preset');

command('export [presets...]', 'write a bundle, and print its path', {
  load: async () => (await import('../commands/export.js')).exportLibrary,
  notes: CHOICE,
  examples: ['export', 'export fix-and-prove --out team.json'],
}).option('--out <path>', 'a new file, a folder, or - for standard output');

command('import [source]', "bring in a bundle's file or a share's link", {
  load: async () => (await import('../commands/import.js')).importLibrary,
  notes:
    'It shows every command in the bundle, and then asks. A preset that would change\nwhat a name here means comes in as NAME-imported, unless you pass --update.',
  examples: ['import --examples', 'import team.json', 'import https://oz.example.com/s/ID --update'],
})
  .option('--examples', 'import the examples that come with the server')
  .option('--update', 'add such presets as the latest versions of their own names')
  .option('--preview', 'only show what would be done')
  .addOption(new Option('-y, --yes', 'do not ask').conflicts('preview'));

command('share [presets...]', 'print a link that needs no token', {
  load: async () => (await import('../commands/shares.js')).share,
  notes: `A share is a copy, which later saves do not change.\n${CHOICE}`,
  examples: ['share', 'share fix-and-prove node-ci@2'],
});

command('shares', 'list the shared links', {
  load: async () => (await import('../commands/shares.js')).shares,
  examples: ['shares'],
});

command('unshare <link>', 'revoke a share, by its link or id', {
  load: async () => (await import('../commands/shares.js')).unshare,
  examples: ['unshare https://oz.example.com/s/ID'],
});
