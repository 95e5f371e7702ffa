import { chromium } from 'playwright-core';
import which from 'which';

const executablePath =
  process.env.CHROMIUM ??
  ['chromium', 'chromium-browser', 'google-chrome']
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);

/** Skipped on a machine without Chromium, though never in CI. */
export const describeInBrowser = executablePath || process.env.CI ? describe : describe.skip;

export const launch = () =>
  chromium.launch({ executablePath, args: ['--disable-background-networking', '--disable-gpu'] });
