// A chat's route in Next.js. Put it in app/api/chat/[[...path]]/route.ts.
import { chatHandler } from 'loopfuse/http';
import agent from './clock';

/** Your own sign-in. */
declare function userOf(request: Request): Promise<string | undefined>;

async function authorize(request: Request, chatId: string) {
  const user = await userOf(request);
  return user ? { id: `chat:${user}:${chatId}` } : undefined;
}

const chat = chatHandler({ agent, authorize });
export { chat as GET, chat as POST, chat as DELETE };
