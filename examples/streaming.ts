// Follows a conversation from code, and serves one to a page. See docs/guides/application.md.
import { AgentClient } from 'loopfuse';
import { chatHandler } from 'loopfuse/http';

type UserOf = (request: Request) => Promise<{ id: string; email: string } | undefined>;

/** Prints what has happened since `cursor`, and gives the cursor to go on from. */
export async function catchUp(client: AgentClient, cursor?: string) {
  for await (const event of client.watch('chat-42', { cursor, tools: true })) {
    if ('text' in event) process.stdout.write(event.text.added);
    if ('call' in event) console.log(`calls ${event.call.tool}`);
    cursor = event.cursor;
  }
  return cursor;
}

/** `userOf` is your application's own sign-in. */
export async function supportChat(userOf: UserOf) {
  const handler = chatHandler({
    client: await AgentClient.connect(),
    agent: 'support',
    async authorize(request, chatId) {
      const user = await userOf(request);
      return user && { id: `${user.id}:${chatId}`, vars: { customerId: user.id }, by: user.email };
    },
  });
  return handler;
}
