// The shape of an agent's run, with no agent in it.
const { proxyActivities } = require('@temporalio/workflow');

const { model, tool } = proxyActivities({ startToCloseTimeout: '1m' });

exports.main = async ({ turns }) => {
  for (let turn = 0; turn < turns; turn++) {
    await model();
    await tool();
  }
  await model();
};
