// A repository's AGENTS.md files, as a run's instructions have them. They are read from the git tree that the workspace
// began with. So no link can lead out of it, every worker gives the same text, and a model cannot rewrite its instructions.
import { posix } from 'node:path';
import { textIn } from '../../src/client/given-files';
import { someOf } from '../../src/core/text';
import { quoted } from '../../src/core/transcript/authors';
import { asInput, readable, type RawPath, type Repository } from '../../src/history/workspace/repository';

/** Every request pays for these. What does not fit is named, and the model can read it. */
const MOST_LENGTH = { root: 64 * 1024, nested: 16 * 1024 };
const MOST_NESTED = 100;
const MOST_READ_BYTES = 4 * 1024 * 1024;

/** A folder goes by the first of these that it has. */
const NAMES = ['AGENTS.md', 'CLAUDE.md', '.claude/CLAUDE.md'];
/** Lower down, a file such as docs/agents.md is more likely a page about agents. */
const ROOT_NAMES = [...NAMES, 'agents.md', 'Agents.md', 'AGENTS.MD', 'claude.md', 'Claude.md'];

const PREFACE =
  "The workspace's files began with these notes for agents. Follow them, unless your other instructions or the task " +
  'say otherwise. Each holds for its own folder and all below it. Where two disagree, the one nearest to a file wins.';

export interface RepositoryNotes {
  text?: string;
  warnings: string[];
}

export async function notesIn(repository: Repository, tree: string): Promise<RepositoryNotes> {
  const paths = await repository.list(['ls-tree', '-r', '-z', '--name-only', tree]);
  const [shown, named, warnings]: [string[], string[], string[]] = [[], [], []];
  let room = MOST_LENGTH.nested;
  for (const [at, [folder, candidates]] of candidatesIn(paths).entries()) {
    if (at >= MOST_NESTED) named.push(readable(candidates[0]!));
    for (const candidate of at < MOST_NESTED ? candidates : []) {
      const path = readable(candidate);
      const read = await readText(repository, `${tree}:${candidate}`);
      if ('problem' in read) {
        warnings.push(`the instructions leave out ${path}: ${read.problem}`);
        continue;
      }
      const { text } = read;
      if (folder === '.' && text.length > MOST_LENGTH.root) {
        const start = text.slice(0, MOST_LENGTH.root).toWellFormed();
        shown.push(framed(path, `${start}\n[This is only the start. Read the file for the rest.]`));
        warnings.push(`the instructions have only the first ${MOST_LENGTH.root} characters of ${path}`);
      } else if (folder === '.' || text.length <= room) {
        shown.push(framed(path, text));
        if (folder !== '.') room -= text.length;
      } else named.push(path);
      break;
    }
  }
  const list = someOf(named, MOST_NESTED);
  if (named.length > 0) shown.push(`Before you work in the folder of one of these, read it: ${quoted(list)}`);
  return { text: shown.length > 0 ? [PREFACE, ...shown].join('\n\n') : undefined, warnings };
}

const framed = (path: string, text: string) =>
  quoted(`<notes file=${JSON.stringify(path)}>\n${text}\n</notes>`);

/** By folder, from the root down. */
function candidatesIn(paths: RawPath[]): [RawPath, RawPath[]][] {
  const all = new Set(paths);
  const folders = paths
    .filter((path) => /\/(AGENTS|CLAUDE)\.md$/.test(path) && !/(^|\/)node_modules\/|\n/.test(path))
    .map((path) => posix.dirname(path.replace(/(^|\/)\.claude\/CLAUDE\.md$/, '$1CLAUDE.md')))
    .sort((a, b) => a.split('/').length - b.split('/').length);
  return [...new Set(['.', ...folders])].map((folder) => [
    folder,
    (folder === '.' ? ROOT_NAMES : NAMES)
      .map((name) => posix.join(folder, name))
      .filter((path) => all.has(path)),
  ]);
}

async function readText(
  repository: Repository,
  name: string,
): Promise<{ text: string } | { problem: string }> {
  const input = asInput([name], '\n');
  const found = await repository.git(['cat-file', '--batch-check', '--follow-symlinks'], { input });
  const [, object, size] = /^(\w+) blob (\d+)\n/.exec(found.toString()) ?? [];
  if (!object) return { problem: 'it is a link that leads to no file of the workspace' };
  if (Number(size) > MOST_READ_BYTES) return { problem: 'it is larger than 4 MB' };
  const read = textIn(await repository.git(['cat-file', 'blob', object])) ?? { problem: 'it is not text' };
  return 'text' in read ? { text: read.text.trim() } : read;
}
