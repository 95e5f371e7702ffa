// A program written against release 0.1.0, through its public entry points alone. Later releases must compile and
// run it as it is: when it fails, change the library and leave this folder alone.
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { ownLoop } from './own-loop';
import { ownWorker } from './own-worker';
import { scriptedModel, toolsAlone, valuesByHand } from './unit';
import { service } from './service';

async function main(address: string) {
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const results = {
    tools: await toolsAlone(),
    values: valuesByHand(),
    model: await scriptedModel(),
    ownLoop: await ownLoop(),
    service: await service(address),
    ownWorker: await ownWorker(address),
  };
  console.log(JSON.stringify(results));
}

main(process.argv[2]!).catch((error: unknown) => {
  console.error(error);
  process.exit(1);
});
