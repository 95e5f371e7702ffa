const { total } = require('./total');

const passes = total(4, 3) === 12;
console.log(passes ? 'The test passes.' : `total(4, 3) is ${total(4, 3)}, and should be 12.`);
process.exitCode = passes ? 0 : 1;
