/* global requireOutsideJest -- from ./environment.js */
for (const name of ['activity', 'client', 'common', 'proto', 'worker'])
  jest.doMock(`@temporalio/${name}`, () => requireOutsideJest(`@temporalio/${name}`));
