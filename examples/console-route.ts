// The console inside your own application. Give the handler the GET and POST requests of one path.
import { AgentClient } from 'loopfuse';
import { consoleHandler } from 'loopfuse/http';

/** Your own sign-in. */
declare function userOf(request: Request): Promise<{ email: string; customer?: string } | undefined>;

export async function mount() {
  return consoleHandler({
    client: await AgentClient.connect(),
    async authorize(request) {
      const user = await userOf(request);
      if (!user) return undefined;
      if (user.customer) return { by: user.email, labels: { customer: user.customer }, may: ['decide'] };
      return { by: user.email, may: ['decide', 'operate'] };
    },
  });
}
