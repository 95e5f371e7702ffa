import { proxyFor } from '../../activities/network';

const real = process.env;
afterEach(() => void (process.env = real));

test.each([
  ['http://proxy.test:3128', 'http://proxy.test:3128'],
  ['https://proxy.test:3128', 'https://proxy.test:3128'],
  ['proxy.test:3128', 'http://proxy.test:3128'],
])('HTTPS_PROXY=%s means %s', (HTTPS_PROXY, url) => {
  process.env = { HTTPS_PROXY };
  expect(proxyFor('https://api.test')).toBe(url);
});
