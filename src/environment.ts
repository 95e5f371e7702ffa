/** A variable of the environment. A blank one counts as unset. */
export const setting = (name: string): string | undefined => process.env[name]?.trim() || undefined;

/** The environment for a child process that has no business with our keys or our Temporal settings. */
export function withoutCredentials(): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(ANTHROPIC|TEMPORAL)_|_API_KEY$/.test(name)),
  );
}
