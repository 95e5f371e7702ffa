import { z } from 'zod';
import { chatHandler } from '../../src/http';
import { API, browser, textIn, toolsIn } from './browser-chat';
import { serving, tool } from './in-process';

/** Serves an agent through a handler that lets in whoever names a user. */
export function chatting({ handler: extra, ...options }, work) {
  return serving({ vars: z.object({ user: z.string() }), ...options }, (rig) => {
    const errors = [];
    const authorize = (request, id) => {
      const user = request.headers.get('user');
      return user
        ? { id, vars: { user }, by: user, mayApprove: !request.headers.has('customer') }
        : undefined;
    };
    const onError = (error) => errors.push(error);
    const handler = chatHandler({ client: rig.client, agent: rig.agent, authorize, onError, ...extra });
    const headers = (user = 'ann') => ({ user, 'content-type': 'application/json' });
    const get = (path, user) => handler(new Request(API + path, { headers: headers(user) }));
    const post = (body, user) =>
      handler(
        new Request(API, {
          method: 'POST',
          headers: headers(user),
          body: JSON.stringify({ id: 'c1', ...body }),
        }),
      );
    const open = (more) => browser(handler, { headers: headers(), ...more });
    const stored = async () => (await get('/c1')).json();
    const reload = async (more) => open({ messages: await stored(), ...more });
    /** Until the request that a decision sets off has ended. */
    const settled = (chat, posts) =>
      rig.until(() => chat.posts.length >= posts && ['ready', 'error'].includes(chat.status));
    return work({ ...rig, handler, errors, get, post, open, stored, reload, settled });
  });
}

export const said = (id, text) => ({ id, role: 'user', parts: [{ type: 'text', text }] });
export const texts = (messages) => messages.map(textIn);
export const states = (message) => toolsIn(message).map(({ state }) => state);
export const refund = () => tool(() => 'refunded', { effect: 'once', approval: true });
