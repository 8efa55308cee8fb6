import { among } from './options.js';

/** Programs that print, search or record the words that they are given. */
export const TEXT_TOOLS = `echo printf grep egrep fgrep zgrep rg ag ack man info help tldr cheat whatis apropos which whereis type
  hash logger wall say cowsay figlet banner yes history git gh glab`;
const FILE_TOOLS = `ls tree cat bat tac nl head tail less more wc stat file du df diff cmp comm cut tr sort uniq paste column jq yq
  awk gawk sed gsed sd tee cp mv ln rm rmdir mkdir touch chmod chown tar zip unzip gzip basename dirname realpath readlink
  strings xxd od ldd nm objdump md5sum sha1sum sha256sum find fd fdfind locate vi vim nvim nano curl wget`;
const BUILTINS = `: [ test true false cd pushd export declare local readonly set unset read return exit complete compgen unalias
  ps pgrep pidof pkill killall lsof apt-cache apt-file apt-mark dpkg-query`;
/** Their arguments name tests and source files. */
const CHECKERS = 'pytest unittest jest vitest mocha ava tap rspec phpunit ctest eslint prettier ruff mypy shellcheck';

/** Whether a program's arguments are only text, names or paths, and so are never a command or a statement to run. */
export const takesOnlyData = (program: string): boolean =>
  [TEXT_TOOLS, FILE_TOOLS, BUILTINS, CHECKERS].some((names) => among(names, program));
