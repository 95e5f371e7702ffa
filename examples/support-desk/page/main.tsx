import { generateId } from 'ai';
import { createRoot } from 'react-dom/client';
import { Desk } from './desk';

// The chat's id is in the address, so a reload comes back to the same conversation.
const id = new URLSearchParams(location.search).get('chat') ?? generateId();
history.replaceState(null, '', `?chat=${encodeURIComponent(id)}`);

const root = createRoot(document.getElementById('desk')!);
fetch(`/api/chat/${encodeURIComponent(id)}`)
  .then(async (response) => {
    if (!response.ok) throw new Error(await response.text());
    root.render(<Desk id={id} saved={await response.json()} />);
  })
  .catch((error: Error) => root.render(<p className="notice">{error.message}</p>));
