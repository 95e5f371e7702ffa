import { chromium } from 'playwright-core';
import { chromium as executablePath } from './programs';

export const describeInBrowser = executablePath ? describe : describe.skip;

export const launch = () =>
  chromium.launch({ executablePath, args: ['--disable-background-networking', '--disable-gpu'] });
