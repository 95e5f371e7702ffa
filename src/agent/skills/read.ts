// Finds and reads Agent Skills. It takes what published skills really hold, which is more than their standard allows.
import { readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join, resolve } from 'node:path';
import { parseDocument } from 'yaml';
import { textIn } from '../../client/given-files';
import { messageOf, UsageError } from '../../core/errors';
import { hash } from '../../core/ids';
import { isRecord } from '../../core/json';
import { oneLine } from '../../core/text';

export interface Skill {
  name: string;
  description: string;
  instructions: string;
  /** Changes when the instructions do. */
  version: string;
  /** With links resolved. */
  folder: string;
}

export const MAX_SKILL_BYTES = 128 * 1024;
const MAX_DESCRIPTION = 4096;
const MAX_SKILLS = 500;
/** Collections are laid out as deep as plugins/NAME/skills/NAME. */
const MAX_DEPTH = 4;

export const isSkillFile = (name: string): boolean => /^skill\.md$/i.test(name);

/** The skills that the model may load, by name. */
export function readSkills(folders: string[], subject: string): Skill[] {
  const refusing = <T>(path: string, read: (path: string) => T): T => {
    try {
      return read(path);
    } catch (error) {
      throw new UsageError(`${subject}, skills: ${path}: ${messageOf(error)}.`);
    }
  };
  const files = folders.flatMap((given) =>
    refusing(resolve(given.replace(/^~(?=$|\/)/, homedir)), skillFilesAt),
  );
  const byName = new Map<string, Skill>();
  for (const file of files) {
    const skill = refusing(file, readSkill);
    if (!skill) continue;
    const { folder } = byName.get(skill.name) ?? skill;
    if (folder !== skill.folder)
      throw new UsageError(
        `${subject}, skills: ${folder} and ${skill.folder} are both named "${skill.name}". Rename one, or leave it out.`,
      );
    if (byName.set(skill.name, skill).size > MAX_SKILLS)
      throw new UsageError(
        `${subject}: it has more than ${MAX_SKILLS} skills. List only those that it needs.`,
      );
  }
  return [...byName.keys()].sort().map((name) => byName.get(name)!);
}

function skillFilesAt(path: string): string[] {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error('there is no such folder');
  if (!stats.isDirectory() && !isSkillFile(basename(path)))
    throw new Error('it is a file. Give the folder that holds SKILL.md, unpacked if it is an archive');
  const files = stats.isDirectory() ? skillFilesIn(path, MAX_DEPTH) : [path];
  if (files.length === 0) throw new Error('there is no SKILL.md in it or in its folders');
  return files;
}

/** Installers link to a skill's folder, so links are followed. */
function skillFilesIn(folder: string, depth: number): string[] {
  const names = readdirSync(folder).sort();
  const own = names.find(isSkillFile);
  if (own) return [join(folder, own)];
  return names
    .filter((name) => depth > 0 && name !== 'node_modules' && name !== '.git')
    .map((name) => join(folder, name))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isDirectory())
    .flatMap((path) => skillFilesIn(path, depth - 1));
}

/** Undefined for a skill that only a person may start. */
function readSkill(file: string): Skill | undefined {
  const folder = realpathSync(dirname(file));
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error('it is not a file');
  if (stats.size > MAX_SKILL_BYTES)
    throw new Error('it is over the limit of 128 KB. Move the details into other files of the skill');
  const read = textIn(readFileSync(file)) ?? { problem: 'it is not a text file' };
  if ('problem' in read) throw new Error(read.problem);
  const parts = /^\s*---[^\S\n]*\n(.*?)(?<=\n)---[^\S\n]*(?:\n|$)(.*)/s.exec(read.text);
  if (!parts)
    throw new Error('it must begin with front matter: a line of ---, a name, a description, and another ---');

  const fields = fieldsOf(parts[1]!);
  if (/^(true|yes)$/i.test(String(fields['disable-model-invocation']))) return undefined;
  const [name, description] = [fields.name || basename(dirname(file)), fields.description];
  if (typeof name !== 'string' || !/^[^\p{C}"<>/\\.][^\p{C}"<>/\\]{0,63}$/u.test(name))
    throw new Error('its name must be up to 64 characters with no slash or quote, such as "release-notes"');
  if (typeof description !== 'string' || !description.trim())
    throw new Error('its front matter needs a description: text that says when to use the skill');
  if (description.length > MAX_DESCRIPTION)
    throw new Error(`its description is over the limit of ${MAX_DESCRIPTION} characters`);
  const instructions = parts[2]!.trim().toWellFormed();
  return {
    name,
    description: oneLine(description, MAX_DESCRIPTION),
    instructions,
    version: hash(instructions, 8),
    folder,
  };
}

/** Values that authors write as prose. YAML would refuse their ": ", and drop what follows their " #". */
const PROSE =
  /^(description:(?=[ \t]+[^\s"'|>[{])|argument-hint:|[\w-]+:(?=[ \t]+[^\s"'|>[{].*: ))[ \t]+(?=\S)/gm;

function fieldsOf(frontMatter: string): Record<string, unknown> {
  // Text that was copied from a web page has spaces that YAML does not count as such.
  const yaml = frontMatter.replace(/\p{Zs}/gu, ' ').replace(PROSE, '$1 >-\n ');
  const document = parseDocument(yaml, { schema: 'failsafe', prettyErrors: false });
  const [error] = document.errors;
  if (error) {
    const line =
      yaml
        .slice(0, error.pos[0] + 1)
        .trimEnd()
        .split('\n').length - 1;
    const near = oneLine(yaml.split('\n')[line] ?? '', 60);
    throw new Error(`its front matter is not valid YAML, near \`${near}\`: ${error.message}`);
  }
  const fields: unknown = document.toJS();
  return isRecord(fields) ? fields : {};
}
