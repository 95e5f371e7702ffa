import { writeFileSync } from 'node:fs';
import { ScriptedModel } from 'loopfuse/testing';

const find = { calls: [{ name: 'find_order', input: { order: 'A-1002' } }] };
const refund = { calls: [{ name: 'refund', input: { order: 'A-1002', usd: 48 } }] };

async function main() {
  const model = await ScriptedModel.start({
    script: ({ request }) => {
      const replies = JSON.stringify(request.messages[0]).includes('broken')
        ? [find, refund, 'I have dealt with your request.']
        : [find, 'Order A-1002 is a teapot for $48.'];
      return replies[request.messages.filter(({ role }) => role === 'assistant').length] ?? 'That is all.';
    },
  });
  writeFileSync('model.env', `export ANTHROPIC_BASE_URL=${model.url} ANTHROPIC_API_KEY=${model.apiKey}\n`);
  console.log('The scripted model is ready. Leave it running.');
}

void main();
