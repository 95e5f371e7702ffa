// The makers' real clients for Bedrock, Vertex and Foundry, each against a loopback stand-in in front of a scripted model.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { AnthropicBedrock, AnthropicBedrockMantle } from '@anthropic-ai/bedrock-sdk';
import { AnthropicFoundry } from '@anthropic-ai/foundry-sdk';
import { AnthropicVertex } from '@anthropic-ai/vertex-sdk';

const failing = () => Promise.reject(new Error('The session has expired.'));
const aws = (signs) =>
  signs ? { skipAuth: true } : { providerChainResolver: async () => failing, apiKey: null };
const awsError = (message) => ({ message });

/** With `signs: false`, a client cannot get its credentials. */
export const CLOUDS = {
  bedrock: {
    model: 'us.anthropic.claude-sonnet-4-6-v1:0',
    client: (baseURL, signs) => new AnthropicBedrock({ baseURL, awsRegion: 'us-east-1', ...aws(signs) }),
    error: awsError,
  },
  mantle: {
    model: 'anthropic.claude-sonnet-4-6',
    client: (baseURL, signs) =>
      new AnthropicBedrockMantle({ baseURL, awsRegion: 'us-east-1', ...aws(signs) }),
    error: awsError,
  },
  vertex: {
    model: 'claude-sonnet-4-6',
    client: (baseURL, signs) =>
      new AnthropicVertex({
        baseURL,
        region: 'us-east5',
        projectId: 'project',
        authClient: {
          getRequestHeaders: signs ? async () => new Headers({ authorization: 'Bearer dummy' }) : failing,
        },
      }),
    error: (message, code) => ({ error: { code, message, status: 'RESOURCE_EXHAUSTED' } }),
  },
  foundry: {
    model: 'my-deployment',
    prices: { input: 3.3, output: 16.5 },
    client: (baseURL, signs) =>
      new AnthropicFoundry({ baseURL, ...(signs ? { apiKey: 'dummy' } : { azureADTokenProvider: failing }) }),
    error: (message, code) => ({ error: { code: String(code), message } }),
  },
};

/** What each of those bills: the listed price with the regional premium. */
export const REGIONAL_PRICES = { input: 3.3, output: 16.5 };

/** Passes requests on to `model` as the API's own. `refusals` are `[status, message]`, and are given first. */
export async function standIn(cloud, model, refusals = []) {
  const server = createServer(async (request, response) => {
    const { anthropic_version, ...body } = await json(request);
    const refuse = (status, message) =>
      response
        .writeHead(status, { 'content-type': 'application/json', 'retry-after-ms': '20' })
        .end(JSON.stringify(cloud.error(message, status)));
    if (/count.tokens/.test(request.url)) return refuse(404, 'Not found.');
    if (body.cache_control) return refuse(400, 'cache_control: Extra inputs are not permitted');
    const refusal = refusals.shift();
    if (refusal) return refuse(...refusal);
    const asked =
      body.model ?? decodeURIComponent(/models?\/([^/]+?)(\/invoke|:stream)/.exec(request.url)[1]);
    const answer = await fetch(`${model.url}/v1/messages`, {
      method: 'POST',
      headers: { 'x-api-key': model.apiKey },
      body: JSON.stringify({ ...body, model: asked, stream: true }),
    });
    // A reply names the model itself, whatever it was asked for as.
    const text = (await answer.text()).replaceAll(
      JSON.stringify(asked),
      JSON.stringify(/claude-\w+-\d-\d/.exec(asked)?.[0] ?? 'claude-sonnet-4-6'),
    );
    response.writeHead(answer.status, { 'content-type': answer.headers.get('content-type') }).end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    close: () => server.close().closeAllConnections(),
  };
}
