/* global requireOutsideJest -- from ../support/environment.js */
import { Runtime } from '@temporalio/worker';

test("a suite can install Temporal's runtime, whatever the one before it left", async () => {
  Runtime.install({});
  const Environment = requireOutsideJest('./environment.js');
  const next = new Environment({ projectConfig: { testEnvironmentOptions: {} }, globalConfig: {} }, {});
  await next.setup();
  expect(() => Runtime.install({})).not.toThrow();
  await next.teardown();
});
