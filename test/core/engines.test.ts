import { createRequire } from 'node:module';
import lock from '../../package-lock.json';
import { engines } from '../../package.json';

// The one at the top of node_modules is too old to compare ranges.
const semver = createRequire(require.resolve('jest-snapshot'))('semver');

const needs = Object.entries(lock.packages).flatMap(([path, { dev, optional, engines }]) =>
  path && !dev && !optional && engines?.node ? [{ path, node: engines.node }] : [],
);

test('engines allows just the versions of Node 20 and later that every dependency allows', () => {
  const versions = Array.from({ length: 8 * 30 }, (_, n) => `${20 + Math.floor(n / 30)}.${n % 30}.0`);
  expect(versions.filter((version) => semver.satisfies(version, engines.node))).toEqual(
    versions.filter((version) => needs.every(({ node }) => semver.satisfies(version, node))),
  );
  expect(semver.satisfies('20.20.0', engines.node)).toBe(true);
});
