import type { Client } from '@temporalio/client';
import { checkOptions } from '../agent/slips';
import { RunsClient } from './runs-client';
import {
  connectClient,
  CONNECTION_OPTIONS,
  resolveTarget,
  type ConnectionOptions,
} from './temporal/connection';
import { temporalStore } from './temporal/store';

export type ClientOptions = ConnectionOptions;

/** Starts runs, reads them and acts on them. A run that stops or fails is a report, never an exception. */
export class AgentClient extends RunsClient {
  private ownsConnection = false;

  /** Wraps a Temporal client that you already have. */
  constructor(private readonly temporal: Client) {
    super(temporalStore(temporal));
  }

  static async connect(options: ClientOptions = {}): Promise<AgentClient> {
    checkOptions(options, CONNECTION_OPTIONS, 'Cannot connect');
    const target = await resolveTarget(options);
    const client = new AgentClient(await connectClient(target));
    client.uiUrl = target.uiUrl;
    client.ownsConnection = true;
    return client;
  }

  /** Closes the connection, if `connect` opened it. */
  async close(): Promise<void> {
    if (this.ownsConnection) await this.temporal.connection.close();
  }
}
