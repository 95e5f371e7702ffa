// An agent whose tools call a server through real HTTP clients, most of which load only as ES modules.
import { DynamoDBClient, ListTablesCommand } from '@aws-sdk/client-dynamodb';
import { request } from '@octokit/request';
import axios from 'axios';
import got from 'got';
import ky from 'ky';
import { z } from 'zod';

const headers = { authorization: 'Bearer dummy-token-1234' };
const clients = {
  axios: (url) => axios.get(url, { headers, proxy: false }),
  axios_stream: (url) => axios.get(url, { headers, proxy: false, responseType: 'stream' }),
  got: (url) => got(url, { headers, retry: { limit: 0 } }),
  ky: (url) => ky(url, { headers, retry: 0, searchParams: { api_key: 'dummy-key-5678' } }),
  octokit: (url) => request(`GET ${url}`, { headers }),
  aws: (endpoint) =>
    new DynamoDBClient({
      endpoint,
      region: 'us-east-1',
      defaultsMode: 'standard',
      maxAttempts: 1,
      credentials: { accessKeyId: 'dummy', secretAccessKey: 'dummy' },
    }).send(new ListTablesCommand({})),
};

const input = z.object({ url: z.string() });
const toolOf = (send) => ({
  description: 'Calls.',
  input,
  effect: 'read',
  run: ({ url }) => send(url).then(() => 'fine'),
});

export default {
  name: 'failing-clients',
  model: 'claude-sonnet-5-6',
  // The test makes many calls fail in a row.
  loop: { errorStreak: false },
  tools: Object.fromEntries(Object.entries(clients).map(([name, send]) => [name, toolOf(send)])),
};
