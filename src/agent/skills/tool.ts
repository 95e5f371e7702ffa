// The tool that `skills` adds. Its description lists the skills, and a call gives one's instructions or another file.
import { readFile, realpath, stat } from 'node:fs/promises';
import { relative, resolve, sep } from 'node:path';
import { readdirp, type EntryInfo } from 'readdirp';
import { z } from 'zod';
import { binaryProblem, textIn } from '../../client/given-files';
import { UsageError } from '../../core/errors';
import { someOf } from '../../core/text';
import { splits } from '../../core/tools/paging';
import { quoted } from '../../core/transcript/authors';
import { SKILL_TOOL, skillTag } from '../../core/transcript/skills';
import { compileTool, type OwnTool, type ToolDefaults } from '../compile-tool';
import { ToolFailure } from '../define';
import { choicesFor } from '../options';
import { isShown, mountOf } from './mounts';
import { isSkillFile, MAX_SKILL_BYTES, type Skill } from './read';

const MAX_FILE_BYTES = 20 * 1024 * 1024;
const PAGE_LENGTH = 30_000;
const MOST_LISTED = 100;

const input = z.object({
  name: z.string(),
  file: z.string().nullish().describe("Another file of the skill, by its path in the skill's folder."),
  offset: z.int().min(0).nullish().describe('The character at which to read on in a long file.'),
});

const HOW =
  'Loads a skill: instructions for one kind of task. When a task fits a description below, load that skill first, ' +
  'and follow it. If it refers to another of its files, read that with `file`.';

/** `pathOf` is given if the agent has commands, and says where they find a skill. */
export function skillTool(skills: Skill[], defaults: ToolDefaults, pathOf?: typeof mountOf): OwnTool {
  const entries = skills.map(
    ({ name, version, description }) => `${skillTag(name, version)}${quoted(description)}</skill>`,
  );
  function run({ name, file, offset }: z.output<typeof input>) {
    const skill = skills.find((skill) => skill.name === name.trim());
    const names = skills.map((skill) => skill.name);
    if (!skill) throw refused(`There is no skill "${name}". The skills are: ${choicesFor(name, names)}.`);
    const path = file
      ?.trim()
      .replace(`${mountOf(skill)}/`, '')
      .replaceAll('\\', '/');
    return !path || isSkillFile(path) ? load(skill, pathOf?.(skill)) : readPart(skill, path, offset ?? 0);
  }
  const description = [HOW, ...entries].join('\n');
  return {
    ...compileTool(SKILL_TOOL, { description, input, effect: 'read', run }, defaults, SKILL_TOOL),
    // Instructions that were cut in the middle would be followed wrongly. The rest is for the list of files.
    skillBytes: MAX_SKILL_BYTES + 32 * 1024,
  };
}

export function refuseSkillName(names: string[], subject: string): void {
  if (names.includes(SKILL_TOOL))
    throw new UsageError(`${subject}: skills adds a tool named "${SKILL_TOOL}". Rename yours.`);
}

const refused = (message: string) => new ToolFailure(message, { errorClass: 'validation' });

async function load(skill: Skill, path: string | undefined): Promise<string> {
  const files = await filesOf(skill);
  const instructions = skill.instructions.replace(/\$\{CLAUDE_SKILL_DIR\}|\{baseDir\}/g, () => path ?? '.');
  const where = path
    ? `They are in ${path}, so put that before their paths in a command. Write only in the workspace.`
    : 'You can read them, but this skill gives you no way to run them.';
  const others = files.length > 0 ? `\nIts other files: ${someOf(files, MOST_LISTED)}. ${where}` : '';
  return `${skillTag(skill.name, skill.version)}\n${instructions}\n</skill>${others}`;
}

async function ownPath(skill: Skill, path: string): Promise<string | undefined> {
  const real = await realpath(resolve(skill.folder, path)).catch(() => undefined);
  return real && isShown(skill, real) ? real : undefined;
}

async function filesOf(skill: Skill): Promise<string[]> {
  const files: string[][] = [];
  const entries: AsyncIterable<EntryInfo> = readdirp(skill.folder, {
    directoryFilter: ({ basename, dirent }) =>
      !dirent?.isSymbolicLink() && !/^(\.|node_modules$|__pycache__$)/.test(basename),
  });
  for await (const { path } of entries)
    if (!isSkillFile(path) && (await ownPath(skill, path))) files.push(path.split(sep));
  // The nearest come first, in case the list is cut.
  return files
    .sort((a, b) => a.length - b.length || (a.join('/') < b.join('/') ? -1 : 1))
    .map((parts) => parts.join('/'));
}

async function locate(skill: Skill, file: string): Promise<string> {
  const path = await ownPath(skill, file);
  if (path && (await stat(path)).isFile()) return path;
  // A skill that was written on a Mac or on Windows may spell its own files in another case.
  const files = await filesOf(skill);
  const meant = relative(skill.folder, resolve(skill.folder, file)).toLowerCase();
  const found = files.find((each) => each.toLowerCase() === meant);
  if (found) return resolve(skill.folder, found);
  const others = files.length > 0 ? `Its files are: ${choicesFor(file, files)}.` : 'It has no other files.';
  throw refused(`The skill "${skill.name}" has no file "${file}". ${others}`);
}

async function readPart(skill: Skill, file: string, offset: number): Promise<string | Uint8Array> {
  const path = await locate(skill, file);
  if ((await stat(path)).size > MAX_FILE_BYTES) throw refused(`${file} is over the limit of 20 MB.`);
  const data = await readFile(path);
  const read = textIn(data);
  const problem = read ? 'problem' in read && read.problem : binaryProblem(data);
  if (problem) throw refused(`Cannot show ${file}: ${problem}.`);
  if (!read || !('text' in read)) return data;
  const { text } = read;
  if (offset >= text.length) throw refused(`${file} has only ${text.length} characters.`);
  const end = offset + PAGE_LENGTH - Number(splits(text, offset + PAGE_LENGTH));
  const more =
    end < text.length ? `\n[${text.length - end} more characters. Read on with offset ${end}.]` : '';
  return text.slice(offset, end) + more;
}
