// What of a skill's folder a run may see, and where its commands find that.
import { readdirSync, realpathSync, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { isCredentialFile, mayHoldSecrets } from '../credential-files';
import type { Skill } from './read';

export const mountOf = ({ name }: Skill): string => `/skills/${name}`;

/** `real` has no link in it. A skill's folder may be a repository's root, with its .env and its .git. */
export function isShown({ folder }: Skill, real: string): boolean {
  if (!real.startsWith(folder + sep)) return false;
  const parts = real.slice(folder.length + 1).split(sep);
  return !parts.includes('.git') && !(mayHoldSecrets(parts.join('/')) && isCredentialFile(real));
}

/** From paths in the sandbox to those on this machine. A folder that has something to hide is mounted piece by piece. */
export function mountsOf(skill: Skill, inside = mountOf(skill), outside = skill.folder): [string, string][] {
  const entries = readdirSync(outside, { withFileTypes: true });
  const pieces = entries.flatMap((entry): [string, string][] => {
    const piece: [string, string] = [`${inside}/${entry.name}`, join(outside, entry.name)];
    if (!isShown(skill, piece[1])) return [];
    return entry.isDirectory() && entry.name !== 'node_modules' ? mountsOf(skill, ...piece) : [piece];
  });
  const paths = new Set(pieces.map(([, path]) => path));
  if (entries.every(({ name }) => paths.has(join(outside, name)))) return [[inside, outside]];
  // To mount a link is to mount what it leads to.
  return pieces.filter(([, path]) => staysInside(skill, path));
}

function staysInside(skill: Skill, path: string): boolean {
  try {
    const real = realpathSync(path);
    return real === path || (isShown(skill, real) && statSync(real).isFile());
  } catch {
    return false;
  }
}
