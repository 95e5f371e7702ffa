import type { Commands, RunPage } from './shapes';

/** What `scripts/bundle-console.js` makes of `pages`, with their libraries. */
export interface Bundle {
  script: string;
  style: string;
  /** One self-contained page with no script. */
  savedPage: (page: RunPage, commands: Commands) => string;
}

/** A module and no file, so that an application's own bundler takes it along. */
// eslint-disable-next-line @typescript-eslint/no-require-imports
export const loadBundle = (): Bundle => require('#console-bundle') as Bundle;
